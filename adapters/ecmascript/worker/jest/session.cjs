// One run of the project's own Jest, which is held open twice: before its global set-up, and in place of its tests.
"use strict";

const { createRequire } = require("node:module");
const { join } = require("node:path");
const { asModule } = require("./parts.cjs");

/** Whatever would make Jest wait, write reports, or leave tests out. */
const OVERRIDES = {
  watch: false,
  watchAll: false,
  watchman: false,
  onlyChanged: false,
  onlyFailures: false,
  changedSince: undefined,
  lastCommit: false,
  changedFilesWithAncestor: false,
  shard: undefined,
  coverage: false,
  collectCoverage: false,
  json: false,
  notify: false,
  detectOpenHandles: false,
  testResultsProcessor: undefined,
  passWithNoTests: true,
  runInBand: true,
};

/**
 * @template T
 * @returns {{promise: Promise<T>, resolve: (value: T) => void}}
 */
function gate() {
  /** @type {any} */
  const opened = {};
  opened.promise = new Promise((resolve) => (opened.resolve = resolve));
  return opened;
}

/**
 * One of Jest's own packages, by the chain of those that depend on it.
 * @param {string} jest Its real folder.
 * @param {string[]} chain
 */
const resolveOf = (jest, ...chain) => chain.reduce((from, name) => createRequire(from).resolve(name), join(jest, "package.json"));

/** @type {(jest: string, ...chain: string[]) => any} */
const requireOf = (...chain) => require(resolveOf(...chain));

/**
 * The project's own sequencer, and whether it asks for one worker or a global set-up. Jest does not say so once it has been told otherwise.
 * @param {string} jest
 * @param {any} parsed Its command line.
 */
async function ownWays(jest, parsed) {
  const { readInitialOptions, readConfigs } = requireOf(jest, "@jest/core", "jest-config");
  // Before version 29.3, the settings come only with their defaults filled in.
  const readWithDefaults = async () => {
    const { globalSetup, testSequencer } = (await readConfigs(parsed, parsed.projects ?? [process.cwd()])).globalConfig;
    return { config: { globalSetup, testSequencer: testSequencer.includes("@jest/test-sequencer") ? undefined : testSequencer } };
  };
  const reading = readInitialOptions?.(parsed.config) ?? readWithDefaults();
  // Jest itself is about to read the settings, and to say what is wrong with them.
  const { config = {} } = (await reading.catch(() => {})) ?? {};
  const named = (parsed.testSequencer ?? config.testSequencer)?.replace("<rootDir>", config.rootDir);
  const file = named && createRequire(join(config.rootDir ?? process.cwd(), "package.json")).resolve(named);
  const exported = file && (await import(file)).default;
  const hasOneWorker = parsed.runInBand || Number(parsed.maxWorkers ?? config.maxWorkers) === 1;
  return { Own: exported?.default ?? exported, hasOneWorker, namesSetUp: Boolean(config.globalSetup) };
}

/**
 * Starts Jest, and holds it once it has found the tests.
 * @param {import("../protocol.js").Settings} settings
 */
async function startJest({ runnerFolder, args, scratch, work, cache }) {
  const [listed, mayGoOn, holding, mayEnd] = [gate(), gate(), gate(), gate()];
  class Holder {
    supportsEventEmitters = true;
    on = () => () => {};

    /** @param {any} globalConfig */
    constructor(globalConfig) {
      this.globalConfig = globalConfig;
    }

    /**
     * @param {unknown} _
     * @param {unknown} watcher
     */
    runTests(_, watcher) {
      holding.resolve({ globalConfig: this.globalConfig, watcher });
      return mayEnd.promise;
    }
  }
  const runner = asModule(work, Holder);
  // Jest has exported these since version 29.
  const options =
    requireOf(runnerFolder, "jest-cli").yargsOptions ?? require(join(resolveOf(runnerFolder, "jest-cli"), "../cli/args")).options;
  const parsed = requireOf(runnerFolder, "jest-cli", "yargs")(args).options(options).parse();
  const { Own, hasOneWorker, namesSetUp } = await ownWays(runnerFolder, parsed);
  let hasSetUp = namesSetUp;
  class Sequencer {
    /** @param {any} options */
    constructor(options) {
      hasSetUp ||= Boolean(options?.globalConfig.globalSetup);
      this.projects = Own && new Own(options);
    }

    cacheResults() {}

    /** @param {any[]} tests */
    async sort(tests) {
      listed.resolve(this.projects ? await this.projects.sort(tests) : tests);
      /** @type {any[]} */
      const wanted = await mayGoOn.promise;
      const held = (/** @type {any} */ { config, ...context }) => ({
        ...context,
        config: { ...config, runner, runnerOptions: {} },
      });
      return wanted.map((test) => ({ ...test, context: held(test.context) }));
    }
  }
  const argv = {
    ...Object.fromEntries(Object.entries(parsed).filter(([name]) => !name.includes("-"))),
    ...OVERRIDES,
    testSequencer: asModule(work, Sequencer),
    reporters: [
      asModule(
        work,
        class Silent {
          onRunComplete() {}
        },
      ),
    ],
    cacheDirectory: join(cache ?? scratch, "jest"),
  };
  const ended = require(runnerFolder).runCLI(argv, parsed.projects ?? [process.cwd()]);
  /** @type {any[]} */
  const tests = await Promise.race([listed.promise, ended.then(() => [])]);
  return {
    tests,
    hasOneWorker,
    isOrdered: Boolean(Own),
    hasSetUp: hasSetUp || tests.some((test) => test.context.config.globalSetup),
    /**
     * Runs the global set-up that some of the tests need.
     * @param {any[]} wanted
     * @returns {Promise<{globalConfig: any, watcher: unknown}>}
     */
    setUp(wanted) {
      mayGoOn.resolve(wanted);
      return Promise.race([holding.promise, ended]);
    },
    /** Runs the global teardown, if the set-up has run. */
    async close() {
      mayGoOn.resolve([]);
      mayEnd.resolve(undefined);
      await ended;
    },
  };
}

module.exports = { requireOf, startJest };
