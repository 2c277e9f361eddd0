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
function requireOf(jest, ...chain) {
  const file = chain.reduce((from, name) => createRequire(from).resolve(name), join(jest, "package.json"));
  return require(file);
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
  let hasSetUp = false;
  class Sequencer {
    /** @param {any} options */
    constructor(options) {
      hasSetUp = Boolean(options?.globalConfig.globalSetup);
    }

    cacheResults() {}

    /** @param {any[]} tests */
    async sort(tests) {
      listed.resolve(tests);
      /** @type {any[]} */
      const wanted = await mayGoOn.promise;
      const held = (/** @type {any} */ { config, ...context }) => ({
        ...context,
        config: { ...config, runner, runnerOptions: {} },
      });
      return wanted.map((test) => ({ ...test, context: held(test.context) }));
    }
  }
  const { yargsOptions } = requireOf(runnerFolder, "jest-cli");
  const parsed = requireOf(runnerFolder, "jest-cli", "yargs")(args).options(yargsOptions).parseSync();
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
