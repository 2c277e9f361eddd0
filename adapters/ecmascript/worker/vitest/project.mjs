// The project's own vitest, with its configuration in force and only what breaks a partial run switched off.
import fs from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as compat from "../compat/server.mjs";
import { isProjects } from "../outside/served.cjs";
import { watchLookups } from "../sharing.cjs";
import { nameFile } from "../test-files.cjs";

/**
 * @typedef {import("../protocol.js").Settings} Settings
 * @typedef {import("../protocol.js").TestFile} TestFile
 */

const ENV_FILES = [".env", ".env.local", ".env.test", ".env.test.local"];
const SHARED = "this project sets `isolate: false`, so each mutant meets all its test files in turn, which is slower";
const NATIVE = "with `viteModuleRunner: false`, vitest loads modules in a way that no mutant reaches";

export class Project {
  /** @type {Map<string, string>} Texts that are served in place of files. */
  #served = new Map();
  #calls;
  /** The projects that set `isolate: false`. */
  #sharing = new Set();
  /** What Vite has looked for and listed since the set-up. @type {Record<string, Set<string>> | undefined} */
  #lookups;
  /** @type {TestFile[]} */
  files = [];
  /** @type {string | undefined} */
  unseen;

  /**
   * @param {any} vitest
   * @param {Settings} settings
   */
  constructor(vitest, settings) {
    this.vitest = vitest;
    this.settings = settings;
    this.#calls = compat.callsOf(vitest, settings.major);
  }

  /**
   * @param {Settings} settings
   * @param {() => Promise<void>} beforeProject
   */
  static async load(settings, beforeProject) {
    compat.redirectBundles();
    /** @type {Project | undefined} */
    let project;
    const own = [settings.scratch, settings.cache ?? settings.scratch];
    if (settings.measures) watchLookups(own, (file, how) => void (project && project.#lookups?.[how].add(file)));
    Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
    const { createVitest, parseCLI } = await import(pathToFileURL(join(settings.runnerFolder, "dist/node.js")).href);
    await beforeProject();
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
    const vitest = await createVitest("test", options, { cacheDir: join(settings.work, "vite"), logLevel: "error" });
    project = new Project(vitest, settings);
    const isSharing = (/** @type {any} */ one) => compat.sharesModules(one.config, vitest.config, settings.major);
    project.#sharing = new Set(vitest.projects.filter(isSharing));
    for (const { config } of [vitest, ...vitest.projects]) {
      const { singleFork, singleThread } = config.poolOptions?.[config.pool] ?? {};
      if (!(singleFork || singleThread || Number(config.maxWorkers) === 1)) continue;
      for (const one of [config, vitest.config]) Object.assign(one, { fileParallelism: false, maxWorkers: 1, minWorkers: 1 });
    }
    compat.setIsolation(vitest.config, true, settings.major);
    for (const [index, one] of vitest.projects.entries()) project.#adjust(one, index);
    await project.#calls.start();
    await project.#list();
    await compat.fixOrder(
      vitest,
      project.files.map((file) => file.spec),
    );
    return project;
  }

  /** What the user should be told about how these runs differ from their own. */
  warnings() {
    const { major } = this.settings;
    const isKnown = compat.KNOWN_MAJORS.includes(major);
    return [
      ...(isKnown ? [] : [`sm does not know vitest ${major}, so each run gets a new worker, which is slower`]),
      ...(this.files.some((file) => file.sharesModules) ? [SHARED] : []),
    ];
  }

  /**
   * @param {any} project
   * @param {number} index
   */
  #adjust(project, index) {
    const { scratch, work, measures, major } = this.settings;
    compat.setIsolation(project.config, !this.#sharing.has(project), major);
    for (const config of new Set([project.config, this.vitest.config])) {
      config.sequence.shuffle = false;
      config.includeTaskLocation = measures;
      if (config.snapshotOptions?.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "new";
      if (config.fileParallelism !== false) config.maxWorkers ??= availableParallelism();
    }
    const runner = join(work, `runner-${index}.mjs`);
    fs.writeFileSync(runner, compat.runnerSource(this.settings, project.config.runner));
    project.config.runner = runner;
    compat.serverOf(project).config.server.fs.allow.push(scratch);
    const isTest = (/** @type {string} */ file) => this.files.some(({ absolute }) => absolute === file);
    compat.interceptLoading(project, (file) => this.#served.get(file), isTest);
  }

  async #list() {
    for (const { spec, project, absolute } of await this.#calls.listFiles()) {
      const { config } = project;
      const name = nameFile(this.settings, config.name, absolute);
      if (!name) continue;
      if (config.browser?.enabled) throw Object.assign(new Error("browser mode"), { problem: "browser" });
      if (config.experimental?.viteModuleRunner === false) this.unseen = NATIVE;
      const sharesModules = this.#sharing.has(project);
      const workerKind = sharesModules ? undefined : this.#workerKind(config, absolute);
      this.files.push({ ...name, spec, sharesModules, workerKind });
    }
  }

  /** Runs the project's global set-up. */
  async setUp() {
    this.#lookups = { sought: new Set(), listed: new Set() };
    await this.#calls.setUp(this.files.map((file) => file.spec));
  }

  /**
   * @param {any} config That of the file's project.
   * @param {string} absolute
   */
  #workerKind(config, absolute) {
    const canStay =
      compat.KNOWN_MAJORS.includes(this.settings.major) &&
      ["forks", "threads"].includes(config.pool) &&
      !this.vitest.config.onUnhandledError;
    const hasGlobs = config.environmentMatchGlobs?.length || config.poolMatchGlobs?.length;
    const environment = fs.readFileSync(absolute, "utf8").match(/@(vitest|jest)-environment.*/g);
    return canStay ? JSON.stringify([config.name, hasGlobs && absolute, environment]) : undefined;
  }

  /**
   * @param {string} file
   * @param {string | undefined} text Nothing, to go back to the file itself.
   */
  serve(file, text) {
    if (this.#served.get(file) === text) return;
    if (text === undefined) this.#served.delete(file);
    else this.#served.set(file, text);
    for (const project of this.vitest.projects) compat.forget(project, file);
  }

  /**
   * Runs files as vitest does: each in a new worker or, if they share modules, all in one.
   * @param {TestFile[]} files They are of one project.
   * @returns {Promise<any[]>} The errors that nothing handled.
   */
  async run(files) {
    await this.#calls.run(files.map((file) => file.spec));
    return this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : this.vitest.state.getUnhandledErrors();
  }

  /** Whether the project runs its files one at a time, or has a global set-up that two runs might fight over. */
  isSerial() {
    const configs = [this.vitest, ...this.vitest.projects].map((project) => project.config);
    return configs.some((config) => config.fileParallelism === false || [config.globalSetup ?? []].flat().length > 0);
  }

  /** The project's own files that Vite has loaded, and those that the configuration is made of. */
  filesUsed() {
    /** @type {any[]} */
    const projects = this.vitest.projects;
    const graphs = projects.flatMap(compat.environmentsOf).map(({ moduleGraph }) => moduleGraph);
    const configuration = (/** @type {any} */ project) => {
      const { config } = compat.serverOf(project);
      return [...config.configFileDependencies, ...ENV_FILES.map((name) => join(config.envDir || config.root, name))];
    };
    const loaded = graphs.flatMap((graph) => [...graph.fileToModulesMap.keys()]).filter(isProjects);
    const { sought = [], listed = [] } = this.#lookups ?? {};
    return {
      loaded,
      read: projects.flatMap(configuration).filter(isProjects),
      sought: [...sought],
      listed: [...listed],
    };
  }
}
