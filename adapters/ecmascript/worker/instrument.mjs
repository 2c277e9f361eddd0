// Istanbul's instrumenter, applied to the original source, which needs no source maps and no provider.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire, register } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const PROVIDER = "@vitest/coverage-istanbul";
const FORK = "@vitest/istanbul-lib-instrument";
const OPTIONS = { esModules: true, compact: false, produceSourceMap: false, preserveComments: true };
const STORE = {
  coverageVariable: "__sm_coverage__",
  coverageGlobalScope: "globalThis",
  coverageGlobalScopeFunc: false,
};

/**
 * @param {string} name
 * @param {string | undefined} from
 * @returns {string | undefined} The package's real folder.
 */
function findPackage(name, from) {
  const folders = from ? (createRequire(join(from, "index.js")).resolve.paths(name) ?? []) : [];
  const folder = folders.map((modules) => join(modules, name)).find((one) => fs.existsSync(join(one, "package.json")));
  return folder && fs.realpathSync(folder);
}

/**
 * @typedef {object} Instrumenter
 * @property {string} tool Its name and version.
 * @property {(parserPlugins: unknown[]) => Promise<any>} create
 */

/**
 * The project's instrumenter, or sm's own, or else the one inside the project's coverage provider.
 * @param {{root: string, tools: string}} places
 * @returns {Instrumenter | undefined}
 */
export function findInstrumenter({ root, tools }) {
  const provider = findPackage(PROVIDER, root);
  const library = (/** @type {string | undefined} */ from) => findPackage("istanbul-lib-instrument", from);
  const manifest = (/** @type {string} */ folder) => JSON.parse(fs.readFileSync(join(folder, "package.json"), "utf8"));
  // Older ones cannot parse today's TypeScript.
  const libraries = [library(provider), library(root)].filter(
    (folder) => folder && parseInt(manifest(folder).version) >= 5,
  );
  const folder = libraries[0] ?? library(tools) ?? findPackage(FORK, provider) ?? provider;
  if (!folder) return undefined;
  const { name, version } = manifest(folder);
  let hasHooks = false;
  const load = (/** @type {string} */ file) => import(pathToFileURL(file).href);
  return {
    tool: `${name}@${version}`,
    async create(parserPlugins) {
      if (name === FORK) {
        const lang = parserPlugins.includes("typescript") ? (parserPlugins.includes("jsx") ? "tsx" : "ts") : "jsx";
        if (!hasHooks) register("./hooks.mjs", import.meta.url);
        hasHooks = true;
        const { createInstrumenter } = await import(`${pathToFileURL(join(folder, "dist/index.mjs"))}?sm-lang=${lang}`);
        return createInstrumenter({ ...OPTIONS, ...STORE });
      }
      if (name !== PROVIDER) {
        const { createInstrumenter } = await load(createRequire(join(dirname(folder), "index.js")).resolve(name));
        return createInstrumenter({ ...OPTIONS, ...STORE, parserPlugins });
      }
      // This provider has the instrumenter bundled, and makes one when it is initialised.
      const { IstanbulCoverageProvider } = await load(join(folder, "dist/provider.js"));
      const bundled = Object.assign(new IstanbulCoverageProvider(), { options: {}, _initialize() {} });
      bundled.initialize({});
      Object.assign(bundled.instrumenter.opts, OPTIONS, STORE, { parserPlugins });
      return bundled.instrumenter;
    },
  };
}

/**
 * From Babel's lines and UTF-16 columns to byte offsets.
 * @param {string} text
 */
function byteOffsets(text) {
  const lines = text.split(/(?<=\r\n|\r(?!\n)|[\n\u2028\u2029])/);
  let total = 0;
  const starts = lines.map((line) => (total += Buffer.byteLength(line)) - Buffer.byteLength(line));
  return (/** @type {{line: number, column: number}} */ { line, column }) =>
    (starts[line - 1] ?? total) + Buffer.byteLength(lines[line - 1]?.slice(0, column) ?? "");
}

/**
 * @typedef {object} Instrumented
 * @property {string} code
 * @property {number[][]} statements Each as its first byte and its end.
 * @property {number[][]} functions Each as its first byte, that of its body, and its end.
 * @property {number[]} counted The first bytes of the statements that the project's hints leave in.
 */

/**
 * @param {Instrumenter} instrumenter
 * @param {{file: string, text: string, language: string}} module
 * @param {string | null} cache
 * @returns {Promise<Instrumented>}
 */
export async function instrument(instrumenter, { file, text, language }, cache) {
  const hash = (/** @type {string} */ data) => createHash("sha256").update(data).digest("hex");
  const entry = cache && join(cache, hash(file).slice(0, 32));
  const seal = (/** @type {string} */ json) => hash(instrumenter.tool + language + text + json);
  const stored = entry && fs.existsSync(entry) ? fs.readFileSync(entry, "utf8") : "";
  if (stored.startsWith(seal(stored.slice(64)))) return JSON.parse(stored.slice(64));

  const dialects = { typescript: ["typescript"], tsx: ["typescript", "jsx"] }[language] ?? ["jsx"];
  const syntax = ["decorators-legacy", "decoratorAutoAccessors", "explicitResourceManagement", "importAttributes"];
  const tool = await instrumenter.create([...dialects, ...syntax]);
  const offset = byteOffsets(text);
  const measure = (/** @type {string} */ source) => {
    const code = tool.instrumentSync(source, file);
    const { statementMap, fnMap } = tool.lastFileCoverage();
    const statements = Object.values(statementMap).map(({ start, end }) => [offset(start), offset(end)]);
    const functions = Object.values(fnMap).map(({ decl, loc }) => [decl.start, loc.start, loc.end].map(offset));
    return { code, statements, functions };
  };
  // The project's hints change the counts, and never a verdict.
  const unhinted = text.replace(/(istanbul\s+)ignore/g, "$1IGNORE");
  const all = measure(unhinted);
  const result = { ...all, counted: (unhinted === text ? all : measure(text)).statements.map(([start]) => start) };
  const json = JSON.stringify(result);
  if (entry) await fs.promises.writeFile(entry, seal(json) + json).catch(() => {});
  return result;
}
