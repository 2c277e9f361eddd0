// Node evaluates a library once, however many files a worker runs. This does for each file what that evaluation did.
"use strict";

const { isBuiltin } = require("node:module");

const OF_VITEST = /\/node_modules\/(vitest|@vitest\/[^/]+)\//;

/** A library such as Testing Library adds hooks to the file that first imports it. */
class Libraries {
  /** For each library that was imported, the calls that added its hooks. @type {Map<string, unknown[][]>} */
  #hooks = new Map();
  /** Those that the current file has imported. @type {Set<string>} */
  #imported = new Set();
  #required = Object.keys(require.cache).length;
  #residue;
  #currentSuite;

  /**
   * @param {import("../residue/index.cjs").Residue} residue
   * @param {() => any} currentSuite Gives what collects the file's tests and hooks.
   */
  constructor(residue, currentSuite) {
    this.#residue = residue;
    this.#currentSuite = currentSuite;
  }

  /**
   * @template T
   * @param {string} id
   * @param {() => Promise<T>} load
   */
  async import(id, load) {
    const [known, suite] = [this.#hooks.get(id), this.#currentSuite()];
    const isFirstInFile = !this.#imported.has(id);
    this.#imported.add(id);
    if (known) {
      if (isFirstInFile) for (const call of known) suite.on(...call);
      return load();
    }
    /** @type {unknown[][]} */
    const calls = [];
    const { on } = suite;
    this.#hooks.set(id, calls);
    suite.on = (/** @type {unknown[]} */ ...call) => (calls.push(call), on(...call));
    try {
      return await this.#residue.keeping(load);
    } finally {
      suite.on = on;
    }
  }

  /** Whether no file has loaded a library, so that the next would find this worker as good as new. */
  areUnused() {
    const isLibrary = (/** @type {string} */ id) => !isBuiltin(id) && !OF_VITEST.test(id);
    return ![...this.#hooks.keys()].some(isLibrary) && Object.keys(require.cache).length <= this.#required;
  }

  /**
   * How many hooks the file that has just ended was given, and how many others there are. It may have missed some of
   * those, by importing their library through another one.
   */
  endFile() {
    const counts = { given: 0, withheld: 0 };
    for (const [id, calls] of this.#hooks) counts[this.#imported.has(id) ? "given" : "withheld"] += calls.length;
    this.#imported.clear();
    return counts;
  }
}

module.exports = { Libraries };
