// Finds an Istanbul instrumenter. Some coverage providers of vitest keep theirs private, and those are opened here.
import fs from "node:fs";
import { createRequire, register } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const PROVIDER = "@vitest/coverage-istanbul";
const FORK = "@vitest/istanbul-lib-instrument";
const OPTIONS = { esModules: true, compact: false, produceSourceMap: false, preserveComments: true };

/**
 * @param {string} name
 * @param {string | undefined} from
 * @returns {string | undefined} The package's real folder.
 */
function findPackage(name, from) {
  if (from && process.versions.pnp) return findInArchive(name, from);
  const folders = from ? (createRequire(join(from, "index.js")).resolve.paths(name) ?? []) : [];
  const folder = folders.map((modules) => join(modules, name)).find((one) => fs.existsSync(join(one, "package.json")));
  return folder && fs.realpathSync(folder);
}

/**
 * Under Yarn's Plug'n'Play, a package is found only from one that depends on it.
 * @param {string} name
 * @param {string} from
 */
function findInArchive(name, from) {
  try {
    return dirname(createRequire(join(from, "index.js")).resolve(`${name}/package.json`));
  } catch {
    return undefined;
  }
}

/**
 * @typedef {object} Instrumenter
 * @property {string} tool Its name and version.
 * @property {(parserPlugins: unknown[]) => Promise<any>} create
 */

/**
 * The project's instrumenter, or sm's own, or else the one inside the project's coverage provider.
 * @param {{homes: string[], tools: string}} places Each process of a session is given the same homes.
 * @returns {Instrumenter | undefined}
 */
export function findInstrumenter({ homes, tools }) {
  const provider = homes.map((home) => findPackage(PROVIDER, home)).find(Boolean);
  // Jest has one, which pnpm keeps out of the project's sight.
  const ofJest = homes.map((home) =>
    findPackage("@jest/reporters", findPackage("@jest/core", findPackage("jest", home))),
  );
  const library = (/** @type {string | undefined} */ from) => findPackage("istanbul-lib-instrument", from);
  const manifest = (/** @type {string} */ folder) => JSON.parse(fs.readFileSync(join(folder, "package.json"), "utf8"));
  // Older ones cannot parse today's TypeScript.
  const libraries = [provider, ...homes, ...ofJest]
    .map(library)
    .filter((folder) => folder && parseInt(manifest(folder).version) >= 5);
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
        return createInstrumenter(OPTIONS);
      }
      if (name !== PROVIDER) {
        const { createInstrumenter } = createRequire(import.meta.url)(folder);
        return createInstrumenter({ ...OPTIONS, parserPlugins });
      }
      // This provider has the instrumenter bundled, and makes one when it is initialised.
      const { IstanbulCoverageProvider } = await load(join(folder, "dist/provider.js"));
      const bundled = Object.assign(new IstanbulCoverageProvider(), { options: {}, _initialize() {} });
      bundled.initialize({});
      Object.assign(bundled.instrumenter.opts, OPTIONS, { parserPlugins });
      return bundled.instrumenter;
    },
  };
}
