// Istanbul's instrumenter, applied to the original source, which needs no source maps and no provider.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";

/** What an earlier sm stored in the cache is not used. */
const FORMAT = 2;
const NEWER_SYNTAX = [
  "decoratorAutoAccessors",
  "deferredImportEvaluation",
  "explicitResourceManagement",
  "importAttributes",
];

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
 * @param {import("./protocol.js").ModuleText} module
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
 * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
 * @param {import("./protocol.js").ModuleText} module
 * @param {string | null} cache
 * @returns {Promise<import("./protocol.js").ModuleMap & {code: string}>}
 */
export async function instrument(instrumenter, { file, text, language }, cache) {
  const hash = (/** @type {string} */ data) => createHash("sha256").update(data).digest("hex");
  const entry = cache && join(cache, hash(file).slice(0, 32));
  const checksum = (/** @type {string} */ json) => hash(FORMAT + instrumenter.tool + language + text + json);
  const stored = entry && fs.existsSync(entry) ? fs.readFileSync(entry, "utf8") : "";
  if (stored.startsWith(checksum(stored.slice(64)))) return JSON.parse(stored.slice(64));

  const offset = byteOffsets(text);
  const measure = async (/** @type {string} */ source) => {
    const { code, statementMap, fnMap } = await runInstrumenter(instrumenter, { file, text: source, language });
    const statements = Object.values(statementMap).map(({ start, end }) => [offset(start), offset(end)]);
    const functions = Object.values(fnMap).map(({ name, decl, loc }) => ({
      name: name.startsWith("(") ? "" : name,
      start: offset(decl.start),
      body: [offset(loc.start), offset(loc.end)],
    }));
    return { code, statements, functions };
  };
  // The project's hints change the counts, and never a verdict.
  const unhinted = text.replace(/(istanbul\s+)ignore/g, "$1IGNORE");
  const all = await measure(unhinted);
  const hinted = unhinted === text ? all : await measure(text);
  const result = { ...all, counted: hinted.statements.map(([start]) => start) };
  const json = JSON.stringify(result);
  if (entry) await fs.promises.writeFile(entry, checksum(json) + json).catch(() => {});
  return result;
}
