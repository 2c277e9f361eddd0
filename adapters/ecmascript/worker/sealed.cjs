// Accounts for each sealed test, since the settings and set-up files that it runs under are the implementer's.
// A sealed test must run, or be skipped by its own files. It does not matter what else kept it from running.
"use strict";

const { allTasks, lineage } = require("./results.cjs");

class SealedTests {
  #files;
  #skippedByAuthor = new Set();

  /** @param {string[]} files */
  constructor(files) {
    this.#files = files;
  }

  /**
   * Notes which tests of a file are skipped before any hook has run.
   * @param {any} file
   * @param {boolean} isFiltered Whether the settings may have done that too.
   */
  collected(file, isFiltered) {
    for (const test of isFiltered ? [] : allTasks(file)) {
      const isSkipped = lineage(test).some((task) => task.mode === "skip" || task.mode === "todo");
      if (isSkipped) this.#skippedByAuthor.add(test);
    }
  }

  /**
   * Notes who calls `skip` while a test runs.
   * @param {any} test
   */
  watch(test) {
    const { skip } = test.context;
    test.context.skip = (/** @type {unknown[]} */ ...reasons) => {
      const caller = new Error().stack?.split("\n")[2] ?? "";
      try {
        return skip(...reasons);
      } catch (signal) {
        if (this.#files.some((file) => caller.includes(`${file}:`))) this.#skippedByAuthor.add(test);
        throw signal;
      }
    };
  }

  /** @param {any} test One that has no result. */
  wasKeptFromRunning(test) {
    return !this.#skippedByAuthor.has(test);
  }
}

module.exports = { SealedTests };
