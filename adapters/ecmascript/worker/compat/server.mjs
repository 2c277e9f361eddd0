// What the coordinator uses of the private parts of vitest and Vite, and what differs between their versions.
import fs from "node:fs";
import { createRequire, register, syncBuiltinESMExports } from "node:module";
import { basename, join } from "node:path";
import { BUNDLE } from "./hooks.mjs";

/** The majors under which a worker that stays has been tested. Under any other, each run gets a new worker. */
export const KNOWN_MAJORS = [2, 3, 4, 5];

/** Vite bundles a configuration into a file beside it, which would be a write into the project. */
export function redirectBundles() {
  const { mkdir, writeFile } = fs.promises;
  let isRegistered = false;
  /** @type {any} */
  const patched = {
    mkdir: (/** @type {string} */ folder, /** @type {any} */ options) =>
      /\.vite-temp\/?$/.test(folder) ? Promise.resolve() : mkdir(folder, options),
    writeFile(/** @type {string} */ file, /** @type {string} */ text, /** @type {any} */ options) {
      if (!BUNDLE.test(String(file))) return writeFile(file, text, options);
      if (!isRegistered) register("./hooks.mjs", import.meta.url);
      isRegistered = true;
      return writeFile(new URL(basename(file), import.meta.url), text);
    },
  };
  Object.assign(fs.promises, patched);
  syncBuiltinESMExports();
}

/** @param {any} project */
export const serverOf = (project) => project.vite ?? project.server;

/**
 * Vite 5 has one graph and one set of plugins. Later versions have one for each environment.
 * @param {any} project
 * @returns {any[]}
 */
export function environmentsOf(project) {
  const server = serverOf(project);
  return server.environments ? Object.values(server.environments) : [server];
}

/**
 * Has Vite take a module's text from `textOf`, ahead of every plugin, wherever that gives one.
 * @param {any} project
 * @param {(file: string) => string | undefined} textOf
 * @param {(file: string) => boolean} needsMap Making a source map takes a third of the time of a transform.
 */
export function interceptLoading(project, textOf, needsMap) {
  for (const { pluginContainer } of environmentsOf(project)) {
    const load = pluginContainer.load.bind(pluginContainer);
    pluginContainer.load = async (/** @type {string} */ id, /** @type {unknown} */ options) => {
      const file = id.replace(/\?.*/, "");
      // An import of a file's text, by `?raw`, gets the real text. A component's parts are cut from what was served.
      const code = /[?&](raw|url|inline|worker|vue|svelte)\b/.test(id) ? undefined : textOf(file);
      return code === undefined ? load(id, options) : { code, map: needsMap(file) ? null : { mappings: "" } };
    };
  }
}

/**
 * Has Vite load `file` anew.
 * @param {any} project
 * @param {string} file
 */
export function forget(project, file) {
  for (const { moduleGraph } of environmentsOf(project)) moduleGraph.onFileChange(file);
  // vite-node would tell old from new by the millisecond.
  const caches = project.vitenode ? [project.vitenode.fetchCache, ...Object.values(project.vitenode.fetchCaches)] : [];
  for (const cache of caches) {
    for (const id of cache.keys()) if (id.replace(/\?.*/, "") === file) cache.delete(id);
  }
}

/**
 * Whether a project's files share their modules. Before vitest 4, each pool has a setting, and so has the root.
 * @param {any} config
 * @param {any} root
 * @param {number} major
 */
export function sharesModules(config, root, major) {
  const isolates = (/** @type {any} */ one) => one.poolOptions?.[config.pool]?.isolate ?? one.isolate;
  const settings = major < 4 ? [isolates(config), isolates(root)] : [config.isolate];
  return !String(config.pool).startsWith("vm") && settings.includes(false);
}

/**
 * Gives each file a worker of its own, or else gives them all the same one.
 * @param {any} config
 * @param {boolean} isolate
 * @param {number} major
 */
export function setIsolation(config, isolate, major) {
  config.isolate = isolate;
  if (major >= 4 && !isolate) config.maxWorkers = 1;
  if (major >= 4) return;
  const { forks, threads } = config.poolOptions ?? {};
  config.poolOptions = {
    ...config.poolOptions,
    forks: { ...forks, isolate, singleFork: !isolate },
    threads: { ...threads, isolate, singleThread: !isolate },
  };
}

/**
 * The source of a module that extends vitest's runner, or the project's own, with `vitest/runner.cjs`.
 * @param {import("../protocol.js").Settings} settings
 * @param {string | undefined} own The project's runner.
 */
export function runnerSource({ scratch, work, major, runnerFolder: vitest }, own) {
  const quoted = JSON.stringify;
  const hasEntry = major < 4 || fs.existsSync(join(vitest, "dist/runners.js"));
  const standard = hasEntry
    ? '{ VitestTestRunner as Base } from "vitest/runners"'
    : '{ TestRunner as Base } from "vitest"';
  const library = major < 5 && createRequire(join(vitest, "package.json")).resolve("@vitest/runner");
  return `
    import ${own ? `Base from ${quoted(own)}` : standard};
    ${library ? `import * as library from ${quoted(library)}` : "const library = {}"};
    import { vi } from "vitest";
    import { createRequire } from "node:module";
    export default createRequire(${quoted(join(scratch, "main.mjs"))})("./vitest/runner.cjs").extend(Base, {
      vi,
      startTests: ${major < 4 ? "library.startTests" : "undefined"},
      bodyOf: library.getFn ?? Base.getTestFn,
      currentSuite: library.getCurrentSuite ?? Base.getCurrentSuite,
      hasOwnRunner: ${Boolean(own)},
      socket: ${quoted(join(work, "socket"))},
    });`;
}

/**
 * Has vitest order files as in a new checkout, by size. It would go by the times and failures of its earlier runs,
 * and so files that share modules would meet each mutant in another order.
 * @param {any} vitest
 * @param {any[]} specs
 */
export async function fixOrder({ cache, config }, specs) {
  cache.getFileTestResults = cache.getTestSpecificationResult = () => undefined;
  await cache.stats?.populateStats?.(config.root, specs);
}

/**
 * The calls whose names differ between majors.
 * @param {any} vitest
 * @param {number} major
 */
export function callsOf(vitest, major) {
  return {
    start: () => (major >= 5 ? vitest.standalone() : vitest.init()),
    setUp: (/** @type {any[]} */ specs) => vitest.initializeGlobalSetup?.(specs),
    /** @returns {Promise<{spec: any, project: any, absolute: string}[]>} */
    async listFiles() {
      const specs = await (major >= 3
        ? vitest.globTestSpecifications()
        : (vitest.globTestSpecs ?? vitest.globTestFiles).call(vitest));
      return specs.map((/** @type {any} */ spec) =>
        major >= 3
          ? { spec, project: spec.project, absolute: spec.moduleId }
          : { spec, project: spec[0], absolute: spec[1] },
      );
    },
    run: (/** @type {any[]} */ specs) =>
      major >= 3 ? vitest.runTestSpecifications(specs, false) : vitest.runFiles(specs, false),
  };
}
