// Istanbul's instrumenter, applied to the original source, which needs no source maps and no provider.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";

/** What an earlier sm stored in the cache is not used. */
const FORMAT = 4;
const NEWER_SYNTAX = [
  "decoratorAutoAccessors",
  "deferredImportEvaluation",
  "explicitResourceManagement",
  "importAttributes",
];
const PREAMBLE = /^function (cov_\w+)\(\) \{[\s\S]*?\n\}\n\1\(\);/m;
const COUNTER = /\bcov_\w+\(\)\.([sfb])\[(\d+)\](?:\[\d+\])?\+\+/g;
const BRANCH_BEFORE_VALUE = /\bcov_\w+\(\)\.b\[\d+\]\[\d+\]\+\+, /g;
const BEFORE_VALUE = /\bcov_\w+\(\)\.s\[(\d+)\]\+\+, (?=(\$[\w.]+[(<])?)/g;
/** Angular's compiler must find each of these as the very value of its field. */
const BEFORE_SIGNAL =
  /\bcov_\w+\(\)\.s\[(\d+)\]\+\+, (?=(input|model|output\w*|viewChild(?:ren)?|contentChild(?:ren)?)[.(<])/g;
/** The comments at the top of a file, which may tell a compiler how to read it. */
const PRAGMAS = /^(#!.*\n)?((?:\s*(?:\/\/.*|\/\*[^]*?\*\/))*)/;

/**
 * From Babel's lines and UTF-16 columns to byte offsets.
 * @param {string} text
 */
export function byteOffsets(text) {
  const lines = text.split(/(?<=\r\n|\r(?!\n)|[\n\u2028\u2029])/);
  let total = 0;
  const starts = lines.map((line) => (total += Buffer.byteLength(line)) - Buffer.byteLength(line));
  return (/** @type {{line: number, column: number}} */ { line, column }) =>
    (starts[line - 1] ?? total) + Buffer.byteLength(lines[line - 1]?.slice(0, column) ?? "");
}

/**
 * Babel reads TypeScript's older decorators or the standard ones, and never both, so each is tried.
 * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
 * @param {{file: string, text: string, language: string}} script
 * @returns {Promise<{code: string, statementMap: Record<string, any>, fnMap: Record<string, any>}>}
 */
async function runInstrumenter(instrumenter, { file, text, language }) {
  const dialects = { typescript: ["typescript"], tsx: ["typescript", "jsx"] }[language] ?? ["jsx"];
  const attempt = async (/** @type {string} */ decorators) => {
    const tool = await instrumenter.create([...dialects, decorators, ...NEWER_SYNTAX]);
    const code = tool.instrumentSync(text, file);
    const { statementMap, fnMap } = tool.lastFileCoverage();
    return { code, statementMap, fnMap };
  };
  return attempt("decorators-legacy").catch((error) => attempt("decorators").catch(() => Promise.reject(error)));
}

/**
 * Instruments each script of a module, and puts marks in place of Istanbul's counters. Those need the rest of their
 * module, which a function that is evaluated as text does not have. In each mark, `#` stands for the module's number.
 * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
 * @param {import("./protocol.js").ModuleText} module
 */
async function measure(instrumenter, { file, pieces, language }) {
  /** @type {Omit<import("./protocol.js").ModuleMap, "counted"> & {code: string}} */
  const all = { code: "", statements: [], functions: [] };
  let base = 0;
  for (const [index, text] of pieces.entries()) {
    const [start, within] = [base, byteOffsets(text)];
    const offset = (/** @type {{line: number, column: number}} */ place) => start + within(place);
    base += Buffer.byteLength(text);
    if (index % 2 === 0) {
      all.code += text;
      continue;
    }
    const { code, statementMap, fnMap } = await runInstrumenter(instrumenter, { file, text, language });
    const firsts = { s: all.statements.length, f: all.functions.length };
    const mark = (/** @type {string} */ _, /** @type {"s" | "f" | "b"} */ kind, /** @type {string} */ number) =>
      kind === "b" ? "void 0" : `typeof __sm__ == "function" && __sm__("#${kind}${firsts[kind] + Number(number)}")`;
    const bodies = Object.values(fnMap).map(({ loc }) => [within(loc.start), within(loc.end)]);
    // The compilers of Vue and Svelte must find a rune, and each value at the top of a script, as it was written.
    const uncount = (/** @type {string} */ counter, /** @type {string} */ number, /** @type {unknown} */ rune) => {
      const place = within(statementMap[number].start);
      if (!rune && bodies.some(([first, end]) => first <= place && place < end)) return counter;
      statementMap[number] = null;
      return "";
    };
    const branchless = code.replace(BRANCH_BEFORE_VALUE, "");
    const plain = text.includes("@angular/core") ? branchless.replace(BEFORE_SIGNAL, uncount) : branchless;
    const [, hashBang = "", pragmas] = PRAGMAS.exec(text) ?? [];
    const counted = /\.(vue|svelte)(\.[jt]s)?$/.test(file) ? plain.replace(BEFORE_VALUE, uncount) : plain;
    const marked = counted.replace(PREAMBLE, "").replace(COUNTER, mark);
    all.code += `${hashBang}${pragmas.includes("@") ? `${pragmas}\n` : ""}${marked.replace(/^#!.*\n/, "")}\n`;
    for (const place of Object.values(statementMap))
      all.statements.push(place && [offset(place.start), offset(place.end)]);
    for (const { name, decl, loc } of Object.values(fnMap)) {
      const body = [offset(loc.start), offset(loc.end)];
      all.functions.push({ name: name.startsWith("(") ? "" : name, start: offset(decl.start), body });
    }
  }
  return all;
}

/**
 * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
 * @param {import("./protocol.js").ModuleText} module
 * @param {number} number What its marks call it.
 * @param {string | null} cache
 * @returns {Promise<import("./protocol.js").ModuleMap & {code: string}>}
 */
export async function instrument(instrumenter, module, number, cache) {
  const hash = (/** @type {string} */ data) => createHash("sha256").update(data).digest("hex");
  const numbered = (/** @type {any} */ result) => ({
    ...result,
    code: result.code.replaceAll('__sm__("#', `__sm__("${number}`),
  });
  const entry = cache && join(cache, hash(module.file).slice(0, 32));
  const checksum = (/** @type {string} */ json) => hash(FORMAT + instrumenter.tool + JSON.stringify(module) + json);
  const stored = entry && fs.existsSync(entry) ? fs.readFileSync(entry, "utf8") : "";
  if (stored.startsWith(checksum(stored.slice(64)))) return numbered(JSON.parse(stored.slice(64)));

  // The project's hints change the counts, and never a verdict.
  const pieces = module.pieces.map((text) => text.replace(/(istanbul\s+)ignore/g, "$1IGNORE"));
  const all = await measure(instrumenter, { ...module, pieces });
  const hinted = String(pieces) === String(module.pieces) ? all : await measure(instrumenter, module);
  const result = { ...all, counted: hinted.statements.flatMap((place) => place?.[0] ?? []) };
  const json = JSON.stringify(result);
  if (entry) await fs.promises.writeFile(entry, checksum(json) + json).catch(() => {});
  return numbered(result);
}
