// Runs test files with the project's own Jest, in this process. Jest gives each file a new realm and new modules.
"use strict";

const { dirname, resolve } = require("node:path");
const { Harness } = require("../harness.cjs");
const { collectGarbageIfGrown } = require("../memory.cjs");
const { isProjects } = require("../outside/served.cjs");
const { Residue } = require("../residue/index.cjs");
const { describeError } = require("../results.cjs");
const { assign, nameFile } = require("../test-files.cjs");
const { asModule } = require("./parts.cjs");
const { keepScripts, releaseScripts } = require("./scripts.cjs");
const { requireOf, startJest } = require("./session.cjs");
const { Tasks } = require("./tasks.cjs");
const { Transformer } = require("./transformer.cjs");

/**
 * @typedef {import("../protocol.js").FileReport} FileReport
 * @typedef {import("../protocol.js").Purpose} Purpose
 * @typedef {import("../protocol.js").TestFile} TestFile
 * @typedef {{context: any, runner: any, transformer: Transformer}} Project One of Jest's `projects`, ready to run.
 */

const interop = (/** @type {any} */ exported) => exported.default ?? exported;

/** @type {import("../protocol.js").Load} */
async function load(settings, onTest, beforeProject) {
  keepScripts();
  // Jest's own command does this.
  process.env.NODE_ENV ??= "test";
  require(settings.runnerFolder);
  await beforeProject();
  return new Jest(settings, await startJest(settings), onTest);
}

class Jest {
  /** @type {TestFile[]} */
  files = [];
  /** @type {string[]} */
  warnings = [];
  isWorn = false;
  #settings;
  #session;
  #onTest;
  #isCancelled = false;
  /** @type {Map<string, string>} */
  #served = new Map();
  /** By Jest's context. @type {Map<any, Project>} */
  #projects = new Map();
  /** The paths that imports have named, without knowing their extensions. @type {Set<string>} */
  #named = new Set();
  /** @type {{globalConfig: any, watcher: unknown} | undefined} */
  #held;
  /** @type {{harness: Harness, residue: Residue} | undefined} */
  #watching;
  /** @type {(environment: any) => void} */
  #onEnvironment = () => {};

  /**
   * @param {import("../protocol.js").Settings} settings
   * @param {Awaited<ReturnType<typeof startJest>>} session
   * @param {import("../protocol.js").OnTest} onTest
   */
  constructor(settings, session, onTest) {
    this.#settings = settings;
    this.#session = session;
    this.#onTest = onTest;
    const configs = [...new Set(session.tests.map((test) => test.context.config))];
    const runnable = configs.filter((config) => this.#canRun(config));
    for (const spec of session.tests.filter((test) => runnable.includes(test.context.config))) {
      // Projects need no names, and may share a file.
      const twins = this.files.filter((file) => file.absolute === spec.path).length;
      const name = nameFile(settings, `${spec.context.config.displayName?.name ?? ""}${twins || ""}`, spec.path);
      if (name) this.files.push({ ...name, spec, sharesModules: false });
    }
    this.importsSetUp = session.hasSetUp;
    this.isOrdered = session.isOrdered;
    this.isSerial = this.importsSetUp || session.hasOneWorker;
    if (session.hasOneWorker) this.warnings.push("the tests are run with --runInBand or one worker, so mutants take turns too, unless each worker has its own database");
  }

  /**
   * Says so if a project is of a kind whose tests cannot be followed, as one that runs a linter is.
   * @param {any} config
   */
  #canRun({ runner, testRunner }) {
    const [standard, { prototype }] = [interop(this.#part("jest-runner")), interop(require(runner))];
    const canRun =
      (prototype === standard.prototype || prototype instanceof standard) && testRunner.includes("jest-circus");
    if (!canRun) this.warnings.push(`the tests of a Jest project are left out, since it runs them without jest-circus`);
    return canRun;
  }

  /** @param {string} name A package that Jest is made of. */
  #part(name) {
    return requireOf(this.#settings.runnerFolder, "@jest/core", name);
  }

  async setUp() {
    const { globalConfig, watcher } = await this.#session.setUp(this.files.map((file) => file.spec));
    const updateSnapshot = globalConfig.updateSnapshot === "all" ? "new" : globalConfig.updateSnapshot;
    this.#held = { globalConfig: { ...globalConfig, updateSnapshot, randomize: false }, watcher };
  }

  /**
   * @param {string} file
   * @param {string | undefined} text
   */
  serve(file, text) {
    if (text === undefined) this.#served.delete(file);
    else this.#served.set(file, text);
  }

  /**
   * @param {any} context
   * @param {Harness} harness
   */
  async #prepare(context, harness) {
    const { config, resolver } = context;
    const create = this.#part("@jest/transform").createScriptTransformer;
    // Packages are links, so they keep their real paths. A pattern that begins with `<rootDir>` must still match them.
    const real = (/** @type {string} */ pattern) => pattern.replace(this.#settings.sandbox, "");
    const transformIgnorePatterns = config.transformIgnorePatterns.flatMap((/** @type {string} */ one) => [one, real(one)]);
    const transformer = await Transformer.of(create, { ...config, transformIgnorePatterns }, (file) => this.#served.get(file), harness, this.#settings.major);
    const [standIn, announce] = [
      transformer.standIn(),
      (/** @type {any} */ environment) => this.#onEnvironment(environment),
    ];
    // Jest 28 has renamed these two settings.
    const [runtime, injected] = this.#settings.major < 28 ? ["moduleLoader", "extraGlobals"] : ["runtime", "sandboxInjectedGlobals"];
    class Runtime extends interop(config[runtime] ? require(config[runtime]) : this.#part("jest-runtime")) {
      /** @param {any[]} args The project's configuration, the environment, the resolver, the transformer and more. */
      constructor(...args) {
        announce(args[1]);
        super(...args.with(3, standIn));
      }
    }
    for (const method of ["resolveModule", "resolveModuleAsync"].filter((name) => name in resolver)) {
      const original = resolver[method].bind(resolver);
      resolver[method] = (/** @type {[string, string]} */ ...args) => {
        if (args[1].startsWith(".") && isProjects(args[0])) this.#named.add(resolve(dirname(args[0]), args[1]));
        return original(...args);
      };
    }
    // Each module gets the marks' function as a parameter, since a realm's globals are slow to look up.
    const own = {
      ...config,
      [injected]: [...(config[injected] ?? []), "__sm__"],
      [runtime]: asModule(this.#settings.work, Runtime),
      detectLeaks: false,
    };
    const runner = new (interop(require(config.runner)))(this.#held?.globalConfig, {}, config.runnerOptions);
    const project = { context: { ...context, config: own }, runner, transformer };
    this.#projects.set(context, project);
    return project;
  }

  /**
   * @param {TestFile[]} files
   * @param {Purpose} purpose
   */
  async runAnew(files, purpose) {
    const ran = [];
    this.#isCancelled = false;
    for (const file of files) if (!this.#isCancelled) ran.push({ file, report: await this.runWarm(file, purpose) });
    return { ran, unhandled: [] };
  }

  /**
   * @param {TestFile} file
   * @param {Purpose} purpose
   * @returns {Promise<FileReport>}
   */
  async runWarm(file, purpose) {
    const assignment = assign(this.#settings, file, purpose);
    const { harness, residue } = (this.#watching ??= this.#startWatching(assignment));
    if (!this.#projects.has(file.spec.context)) harness.release();
    const { context, runner } =
      this.#projects.get(file.spec.context) ?? (await this.#prepare(file.spec.context, harness));
    const { setupFiles, setupFilesAfterEnv } = context.config;
    const config = { ...this.#held?.globalConfig, hasSetUpFiles: setupFiles.length + setupFilesAfterEnv.length > 0 };
    /** @type {Tasks | undefined} */
    let tasks;
    this.#onEnvironment = (environment) => {
      const own = environment.handleTestEvent?.bind(environment);
      harness.prepare(environment.global);
      tasks = new Tasks(harness, environment.global, config, (path) => this.#onTest(file, path));
      // The project's own handler goes first, since it may skip a test or forgive a failure.
      environment.handleTestEvent = (/** @type {[any, any]} */ ...args) => {
        const [waiting, follow] = [own?.(...args), () => tasks?.handle(...args)];
        return waiting?.then ? waiting.then(follow) : follow();
      };
    };
    /** @type {import("../protocol.js").Thrown | undefined} */
    let error;
    const stops = [
      runner.on("test-file-success", (/** @type {any[]} */ [, result]) => void (error = tasks?.error(result))),
      runner.on("test-file-failure", (/** @type {any[]} */ [, thrown]) => void (error = describeError(thrown))),
    ];
    harness.beginFile(assignment);
    const noCallbacks = Array.from({ length: this.#settings.major < 28 ? 3 : 0 });
    await runner.runTests([{ ...file.spec, context }], this.#held?.watcher, ...noCallbacks, { serial: true });
    stops.forEach((stop) => stop());
    const report = harness.endFile(tasks?.file ?? { tasks: [] });
    releaseScripts();
    collectGarbageIfGrown();
    this.#onTest(file, undefined);
    if (!error && tasks?.file.tasks.length === 0) error = describeError("the file holds no test");
    // A test that was given up on may still be running.
    const left = await residue.putBack();
    this.isWorn ||= Boolean(left) || harness.hasImported || harness.stopping.isAsked();
    if (!error && report.path) return { isFault: true, error: describeError("Jest forgave a test that had failed") };
    return { ...report, error };
  }

  /** @param {import("../protocol.js").FileAssignment} assignment */
  #startWatching(assignment) {
    // While a file runs, Jest takes these listeners away. What comes between two files is left over from the first.
    for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, () => void (this.isWorn = true));
    const harness = new Harness(assignment, this.#settings.cache ? [this.#settings.cache] : []);
    return { harness, residue: new Residue(false) };
  }

  filesUsed() {
    const projects = [...this.#projects.values()];
    const loaded = projects.flatMap(({ transformer }) => [...transformer.loaded]).filter(isProjects);
    const extensions = [...new Set(projects.flatMap(({ context }) => context.config.moduleFileExtensions))];
    // Jest resolves out of sight, so these are the files that could have been found in place of those that were.
    const stems = new Set([...this.#named, ...loaded.map((file) => file.replace(/(\/index)?\.\w+$/, ""))]);
    const rivals = (/** @type {string} */ stem) =>
      extensions.flatMap((end) => [`${stem}.${end}`, `${stem}/index.${end}`]);
    const read = [...(this.#watching?.harness.readAside ?? []), ...Object.keys(require.cache).filter(isProjects)];
    return { loaded, read, sought: [...this.#named, ...[...stems].flatMap(rivals)], listed: [] };
  }

  cancel() {
    this.#isCancelled = true;
  }

  close() {
    this.#watching?.harness.release();
    return this.#session.close();
  }
}

module.exports = { load };
