// The modules of a worker that stays. The names used here are vitest's internals, tested for each major.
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

class Modules {
  #state;
  /** @type {string | undefined} */
  #mutated;
  /** @type {number | undefined} */
  #stamp;
  /** @type {Map<string, any>} */
  #fetched = new Map();

  /**
   * Answers from memory whatever the server has been asked before, so that a control transforms nothing.
   * @param {any} state vitest's worker state.
   * @param {(error: any) => void} onUnhandledError
   */
  constructor(state, onUnhandledError) {
    this.#state = state;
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
      else if (this.#state.moduleCache && result.id && !result.externalize)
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
    const { evaluatedModules, moduleCache } = this.#state;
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
    return [...(this.#state.evaluatedModules?.idToModuleMap ?? this.#state.moduleCache)];
  }

  /** The files that the last test file loaded. */
  evaluated() {
    return this.#all().flatMap(([id, module]) => (module.promise || module.evaluated ? [fileOf(id)] : []));
  }

  /** What vitest 2 and 3 do between two files, beyond `vi.resetModules`. */
  forgetMocks() {
    Reflect.get(globalThis, "__vitest_mocker__").reset();
    for (const [id] of this.#all()) if (id.startsWith("mock:")) this.#state.moduleCache.delete(id);
  }
}

module.exports = { Modules };
