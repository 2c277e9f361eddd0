// What a test worker uses of the private parts of vitest. Nearly all of it serves a worker that stays.
"use strict";

const { readFileSync } = require("node:fs");

/** Reports that nobody reads, since the runner makes its own; and a batch of modules that would go stale. */
const UNANSWERED = new Set([
  "fetchWarmModules",
  "onTaskUpdate",
  "onCollected",
  "onQueued",
  "onUserConsoleLog",
  "snapshotSaved",
  "onTestModuleDependencies",
]);

const fileOf = (/** @type {string} */ id) => id.replace(/^mock:|^\/@fs|\?.*$/g, "");

/** @type {any} vitest's own record of this worker. */
const state = Reflect.get(globalThis, "__vitest_worker__");

/** @returns {string | undefined} Why this worker cannot run a second file, if it cannot. */
function obstacleToStaying() {
  const hasModules = state?.evaluatedModules?.idToModuleMap instanceof Map || state?.moduleCache instanceof Map;
  const isKnown = hasModules && state.rpc && Array.isArray(state.ctx?.files);
  return isKnown && !process.env.SM_TEST_WITHOUT_INTERNALS ? undefined : "changes in this version of vitest";
}

/**
 * Makes `absolute` the worker's next file, and gives it in the form that vitest takes.
 * @param {string} absolute
 * @param {{isTakenUp: boolean}} how Whether vitest will run it by itself.
 */
function queueFile(absolute, { isTakenUp }) {
  const next = typeof state.ctx.files[0] === "string" ? absolute : { filepath: absolute };
  if (isTakenUp) state.ctx.files.push(next);
  else state.filepath = absolute;
  return next;
}

/** @param {any} config The runner's. */
function switchOffSnapshotWrites(config) {
  const environment = (state?.config ?? config).snapshotOptions.snapshotEnvironment;
  environment.saveSnapshotFile = environment.removeSnapshotFile = async () => {};
}

/**
 * Puts `around` about each import that vitest leaves to Node. Says whether that could be done.
 * @param {any} runner
 * @param {(id: string, load: () => Promise<unknown>) => Promise<unknown>} around
 */
function aroundExternals(runner, around) {
  const [owner, name] = runner.moduleRunner
    ? [runner.moduleRunner.evaluator, "runExternalModule"]
    : [runner.__vitest_executor, "interopedImport"];
  const isNative = runner.config.experimental?.viteModuleRunner === false;
  const load = isNative ? undefined : owner?.[name]?.bind(owner);
  if (load) owner[name] = (/** @type {string} */ id) => around(id, () => load(id));
  return Boolean(load);
}

/** The modules of a worker that stays. */
class Modules {
  /** @type {string | undefined} */
  #mutated;
  /** @type {number | undefined} */
  #stamp;
  /** @type {Map<string, any>} */
  #fetched = new Map();

  /**
   * Answers from memory whatever the server has been asked before, so that a control transforms nothing.
   * @param {(error: any) => void} onUnhandledError
   */
  constructor(onUnhandledError) {
    const rpc = state.rpc;
    /** @type {Record<string | symbol, unknown>} */
    const own = { onUnhandledError, fetch: (/** @type {any[]} */ ...args) => this.#fetch(rpc, args) };
    state.rpc = new Proxy(rpc, {
      get: (_, name) => (UNANSWERED.has(String(name)) ? async () => {} : (own[name] ?? rpc[name])),
    });
  }

  /**
   * @param {any} rpc
   * @param {any[]} args
   */
  async #fetch(rpc, args) {
    const isMutated = this.#mutated?.endsWith(fileOf(args[0]));
    const key = JSON.stringify([isMutated, ...args.filter((arg) => typeof arg === "string")]);
    if (!this.#fetched.has(key)) {
      const result = await rpc.fetch(...args);
      if (result.cache) return result;
      // The code may come by way of a file, which the next mutant overwrites.
      const { cached, tmp, ...rest } = result;
      if (cached) this.#fetched.set(key, { ...rest, code: readFileSync(tmp, "utf8") });
      else if (state.moduleCache && result.id && !result.externalize)
        this.#fetched.set(key, { code: readFileSync(result.id, "utf8") });
      else this.#fetched.set(key, result);
    }
    return { ...this.#fetched.get(key) };
  }

  /**
   * Forgets the code of the module that was mutated, and of the one that is now.
   * @param {{file: string, stamp: number} | undefined} mutant
   */
  serve(mutant) {
    if (mutant?.stamp === this.#stamp) return;
    const { evaluatedModules, moduleCache } = state;
    for (const [id, module] of this.#all()) {
      if (![this.#mutated, mutant?.file].includes(fileOf(id))) continue;
      if (evaluatedModules) evaluatedModules.invalidateModule(module);
      else moduleCache.delete(id);
    }
    for (const key of this.#fetched.keys()) if (key.startsWith("[true")) this.#fetched.delete(key);
    [this.#mutated, this.#stamp] = [mutant?.file, mutant?.stamp];
  }

  /** @returns {[string, any][]} */
  #all() {
    return [...(state.evaluatedModules?.idToModuleMap ?? state.moduleCache)];
  }

  /** What vitest 2 and 3 do between two files, beyond `vi.resetModules`. */
  forgetMocks() {
    // vitest 2.0 keeps its mocks in the worker's record.
    if (state.mockMap) state.mockMap.clear();
    else Reflect.get(globalThis, "__vitest_mocker__").reset();
    for (const [id] of this.#all()) if (id.startsWith("mock:")) state.moduleCache.delete(id);
  }
}

module.exports = { Modules, aroundExternals, obstacleToStaying, queueFile, switchOffSnapshotWrites };
