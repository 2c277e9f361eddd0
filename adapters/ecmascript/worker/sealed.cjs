// Accounts for each sealed test, since the settings and set-up files that it runs under are the implementer's.
// A sealed test must run, or be skipped by its own files. It does not matter what else kept it from running.
"use strict";

const { allTasks, lineage } = require("./results.cjs");

class SealedTests {
  #files;
  #skippedByAuthor = new Set();
  #meantToFail = new Set();
  /** The tests whose body has thrown. A report that one of them passed is false. */
  #cannotHavePassed = new Set();

  /** @param {string[]} files */
  constructor(files) {
    this.#files = files;
  }

  /**
   * Notes which tests of a file are skipped before any hook has run.
   * @param {any} file
   * @param {boolean} isFiltered Whether the settings may have done that too.
   * @param {boolean} hasSetUpFiles
   */
  collected(file, isFiltered, hasSetUpFiles = true) {
    const tasks = allTasks(file);
    this.#meantToFail = new Set(tasks.filter((test) => test.fails));
    // A test that a set-up file declares has no place in this file, and its `only` would skip all the others.
    const running = tasks.filter((task) => !task.tasks && task.mode !== "skip" && task.mode !== "todo");
    const hasStranger = hasSetUpFiles && running.length > 0 && running.every((test) => !test.location);
    for (const test of isFiltered || hasStranger ? [] : tasks) {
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

  /**
   * Notes a test that has been skipped as it ran. That is its author's doing if its own `source` asks for it.
   * @param {any} test
   * @param {string} source
   */
  noteSkip(test, source) {
    if (source.includes("this.skip(")) this.#skippedByAuthor.add(test);
  }

  /**
   * Runs a test's body, and notes how it ended before any hook can say otherwise.
   * @param {any} test
   * @param {() => unknown} body
   */
  async run(test, body) {
    this.noteBody(test, this.#meantToFail.has(test));
    await body();
    this.noteBody(test, true);
  }

  /**
   * @param {any} test
   * @param {boolean} mayHavePassed
   */
  noteBody(test, mayHavePassed) {
    if (mayHavePassed) this.#cannotHavePassed.delete(test);
    else this.#cannotHavePassed.add(test);
  }

  /**
   * @param {any} test
   * @param {string} status What the runner says of it.
   */
  wasKeptFromRunning(test, status) {
    if (status === "skipped") return !this.#skippedByAuthor.has(test);
    return status === "passed" && this.#cannotHavePassed.has(test);
  }
}

module.exports = { SealedTests };
