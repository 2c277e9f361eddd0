// The project's own vitest, with its configuration in force and only what breaks a partial run switched off.
import fs from "node:fs";
import { createRequire, register, syncBuiltinESMExports } from "node:module";
import { availableParallelism } from "node:os";
import { basename, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { BUNDLE } from "./hooks.mjs";

/**
 * @typedef {object} Settings
 * @property {string} root
 * @property {string} scratch
 * @property {string} vitest The real folder of the project's vitest.
 * @property {number} major
 * @property {string[]} tests Absolute files and folders.
 * @property {string[]} args
 * @property {string[]} skip
 * @property {Record<string, string>} candidates
 * @property {boolean} measures
 * @property {string | null} cache
 * @property {string} tools
 *
 * @typedef {object} TestFile
 * @property {any} spec
 * @property {string} project
 * @property {string} file From the root.
 * @property {string} absolute
 * @property {string | undefined} habitat Files of one habitat can share a worker. Those of none cannot.
 */

/** The majors whose internals a worker that stays relies on. */
const KNOWN_MAJORS = [2, 3, 4, 5];

/** Vite bundles a configuration into a file beside it, which would be a write into the project. */
function redirectBundles(/** @type {string} */ scratch) {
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
      return writeFile(join(scratch, basename(file)), text);
    },
  };
  Object.assign(fs.promises, patched);
  syncBuiltinESMExports();
}

export class Project {
  /** @type {Map<string, string>} Texts that are served in place of files. */
  #served = new Map();
  /** @type {TestFile[]} */
  files = [];

  /**
   * @param {any} vitest
   * @param {Settings} settings
   */
  constructor(vitest, settings) {
    this.vitest = vitest;
    this.settings = settings;
  }

  /** @param {Settings} settings */
  static async load(settings) {
    redirectBundles(settings.scratch);
    Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
    const { createVitest, parseCLI } = await import(pathToFileURL(join(settings.vitest, "dist/node.js")).href);
    const options = {
      ...(settings.args.length > 0 ? parseCLI(["vitest", ...settings.args]).options : {}),
      watch: false,
      run: true,
      cache: false,
      ui: false,
      bail: 0,
      reporters: [{}],
      coverage: { enabled: false },
      typecheck: { enabled: false },
      // It would serve the code from before the mutant.
      ...(settings.major >= 5 ? { fsModuleCache: false } : { experimental: { fsModuleCache: false } }),
    };
    const vitest = await createVitest("test", options, { cacheDir: join(settings.scratch, "vite"), logLevel: "error" });
    const project = new Project(vitest, settings);
    vitest.projects.forEach((/** @type {any} */ one, /** @type {number} */ index) => project.#adjust(one, index));
    await (settings.major >= 5 ? vitest.standalone() : vitest.init());
    await project.#list();
    for (const [file, text] of Object.entries(settings.candidates)) project.serve(file, text);
    return project;
  }

  /**
   * @param {any} project
   * @param {number} index
   */
  #adjust(project, index) {
    const { scratch, measures } = this.settings;
    for (const config of new Set([project.config, this.vitest.config])) {
      config.isolate = true;
      for (const pool of Object.values(config.poolOptions ?? {}))
        Object.assign(pool, { isolate: true, singleFork: false, singleThread: false });
      config.sequence.shuffle = false;
      config.includeTaskLocation = measures;
      if (config.snapshotOptions?.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "new";
      if (config.fileParallelism !== false) config.maxWorkers ??= availableParallelism();
    }
    project.config.runner = this.#writeRunner(project.config.runner, index);
    const server = project.vite ?? project.server;
    server.config.server.fs.allow.push(scratch);
    for (const { pluginContainer } of this.#environments(server)) {
      const load = pluginContainer.load.bind(pluginContainer);
      // An import of a file's text, by `?raw`, gets the real text.
      pluginContainer.load = async (/** @type {string} */ id, /** @type {unknown} */ options) => {
        const code = /[?&](raw|url|inline|worker)\b/.test(id) ? undefined : this.#served.get(id.replace(/\?.*/, ""));
        return code === undefined ? load(id, options) : { code };
      };
    }
  }

  /**
   * @param {string | undefined} own The project's own runner, if it has one.
   * @param {number} index
   */
  #writeRunner(own, index) {
    const { scratch, major, vitest } = this.settings;
    const quoted = JSON.stringify;
    const base =
      major >= 4 && !fs.existsSync(join(vitest, "dist/runners.js"))
        ? '{ TestRunner as Base } from "vitest"'
        : '{ VitestTestRunner as Base } from "vitest/runners"';
    const startTests = major < 4 && createRequire(join(vitest, "package.json")).resolve("@vitest/runner");
    const file = join(scratch, `runner-${index}.mjs`);
    const lines = [
      `import ${own ? `Base from ${quoted(own)}` : base};`,
      startTests ? `import { startTests } from ${quoted(startTests)};` : "const startTests = undefined;",
      'import { vi } from "vitest";',
      'import { createRequire } from "node:module";',
      `export default createRequire(${quoted(file)})("./runner.cjs").extend(Base, { vi, startTests, scratch: ${quoted(scratch)} });`,
    ];
    fs.writeFileSync(file, lines.join("\n"));
    return file;
  }

  /**
   * Vite 5 has one graph and one set of plugins. Later versions have one for each environment.
   * @param {any} server
   * @returns {any[]}
   */
  #environments(server) {
    return server.environments ? Object.values(server.environments) : [server];
  }

  async #list() {
    const { root, tests, major } = this.settings;
    const specs = await (major >= 3 ? this.vitest.globTestSpecifications() : this.vitest.globTestSpecs());
    for (const spec of specs) {
      const [project, absolute] = major >= 3 ? [spec.project, spec.moduleId] : spec;
      if (tests.length > 0 && !tests.some((place) => `${absolute}/`.startsWith(`${place}/`))) continue;
      const { config } = project;
      if (config.browser?.enabled) throw Object.assign(new Error("browser mode"), { problem: "browser" });
      const name = config.name ?? "";
      const hasGlobs = config.environmentMatchGlobs?.length || config.poolMatchGlobs?.length;
      const text = fs.readFileSync(absolute, "utf8");
      const canStay =
        KNOWN_MAJORS.includes(major) &&
        ["forks", "threads"].includes(config.pool) &&
        !this.vitest.config.onUnhandledError;
      const habitat = canStay
        ? JSON.stringify([name, hasGlobs && absolute, text.match(/@(vitest|jest)-environment.*/g)])
        : undefined;
      this.files.push({ spec, project: name, file: relative(root, absolute), absolute, habitat });
    }
    const key = (/** @type {TestFile} */ file) => `${file.project}\0${file.file}`;
    this.files.sort((one, other) => (key(one) < key(other) ? -1 : 1));
  }

  /**
   * @param {string} file
   * @param {string | undefined} text Nothing, to go back to the file itself.
   */
  serve(file, text) {
    if (this.#served.get(file) === text) return;
    if (text === undefined) this.#served.delete(file);
    else this.#served.set(file, text);
    for (const project of this.vitest.projects) {
      for (const { moduleGraph } of this.#environments(project.vite ?? project.server)) moduleGraph.onFileChange(file);
      // vite-node would tell old from new by the millisecond.
      for (const cache of project.vitenode
        ? [project.vitenode.fetchCache, ...Object.values(project.vitenode.fetchCaches)]
        : []) {
        for (const id of cache.keys()) if (id.replace(/\?.*/, "") === file) cache.delete(id);
      }
    }
  }

  /**
   * Runs files as vitest does, each in a new worker.
   * @param {TestFile[]} files
   * @returns {Promise<any[]>} The errors that nothing handled.
   */
  async run(files) {
    const specs = files.map((file) => file.spec);
    await (this.settings.major >= 3
      ? this.vitest.runTestSpecifications(specs, false)
      : this.vitest.runFiles(specs, false));
    return this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : this.vitest.state.getUnhandledErrors();
  }

  /** Every file that Vite has loaded, and those that the configuration is made of. */
  filesRead() {
    const servers = this.vitest.projects.map((/** @type {any} */ project) => project.vite ?? project.server);
    const loaded = (/** @type {any} */ server) => [
      ...server.config.configFileDependencies,
      ...this.#environments(server).flatMap(({ moduleGraph }) => [...moduleGraph.fileToModulesMap.keys()]),
      ...[".env", ".env.local", ".env.test", ".env.test.local"].map((name) =>
        join(server.config.envDir || server.config.root, name),
      ),
    ];
    const isOwn = (/** @type {string} */ file) =>
      file.startsWith("/") && !file.includes("/node_modules/") && !file.startsWith(this.settings.scratch);
    return servers.flatMap(loaded).filter(isOwn);
  }
}
