// What a process that runs test files does under any runner: it listens, picks tests, and reports.
"use strict";

const { Chance } = require("./chance.cjs");
const { KERNEL_ASKS, protect } = require("./guard.cjs");
const { marks } = require("./marks.cjs");
const { serveToChildren } = require("./outside/children.cjs");
const { serveToImport, serveToRequire } = require("./outside/loaders.cjs");
const { LOADED, Notes, append } = require("./outside/notes.cjs");
const { SCRATCH } = require("./outside/served.cjs");
const { describeTests, indexPath } = require("./results.cjs");
const { SealedTests } = require("./sealed.cjs");
const { Stopping } = require("./stopping.cjs");

/**
 * @typedef {import("./protocol.js").FileAssignment} FileAssignment
 * @typedef {import("./protocol.js").FileReport} FileReport
 */

const now = process.hrtime.bigint;

/** The run of one test file. */
class FileRun {
  started = now();
  /** @type {number[] | undefined} */
  failedTest;
  /** @type {unknown} */
  unhandled;
  ran = 0;
  /** Whether the test that is running has read a function's source text. */
  hasReadSource = false;
  traits = { isExclusive: false, startsProcesses: false, isOpaque: false };
  paths = { read: new Set(), sought: new Set(), listed: new Set(), loaded: new Set() };
  /** @type {import("./protocol.js").Stretch[]} */
  stretches = [];

  /** @param {FileAssignment} assignment */
  constructor(assignment) {
    this.assignment = assignment;
    this.only = assignment.only ? new Set(assignment.only) : undefined;
    this.sealed = assignment.sealed.length > 0 ? new SealedTests(assignment.sealed) : undefined;
  }
}

class Harness {
  /** The one that is going on, or else the last. @type {FileRun} */
  run;
  stopping = new Stopping(SCRATCH);
  /** Whether Node itself has imported a module of the project, which it can never forget. */
  hasImported = false;
  /** @type {Set<string>} What the runner has read for its own work. */
  readAside = new Set();
  #isInTests = false;
  #chance = new Chance();
  #notes = new Notes("children");
  #imports = new Notes("imports");
  /** @type {Set<string>} */
  #required = new Set();

  /**
   * @param {FileAssignment} assignment The first.
   * @param {string[]} own Folders that the runner writes to.
   */
  constructor(assignment, own = []) {
    this.run = new FileRun(assignment);
    const hasMutant = () => Boolean(this.run.assignment.mutant);
    marks.onStep = () => this.stopping.step();
    // A proposed test could tell a mutant by `toString`, which proves nothing about what it does.
    marks.onSpelling = (reader) => {
      const { hasCandidates, absolute } = this.run.assignment;
      this.run.hasReadSource ||= hasCandidates && hasMutant() && reader.includes(absolute);
    };
    serveToRequire((file, isImported = false) => {
      if (!this.#isInTests || assignment.isApart) return;
      this.hasImported ||= isImported;
      this.#required.add(file);
      this.run.paths.loaded.add(file);
      // It may go on to import others.
      this.serveToImport();
    });
    serveToChildren(() => {
      if (!this.#isInTests) return undefined;
      this.#notes.isInUse = true;
      return { notes: this.#notes.file };
    });
    protect([SCRATCH, ...own], {
      onAct: (verb, argument) => {
        if (!this.#isInTests) return;
        const { assignment, traits } = this.run;
        traits.startsProcesses ||= verb === "start";
        // Where the kernel tells the host what a program shares, the host has such tests take turns if they must.
        traits.isExclusive ||= verb === "start" ? !KERNEL_ASKS : !argument.startsWith(`${assignment.sandbox}/`);
      },
      onRead: (file, how) => {
        const { assignment, paths } = this.run;
        if (assignment.measures && how === "read" && !this.#isInTests) this.readAside.add(file);
        if (!this.#isInTests || paths[how].has(file)) return;
        paths[how].add(file);
        // A mutant may look where the real code does not.
        if (!assignment.measures) append(`${SCRATCH}/lookups`, `${how === "listed" ? how : "sought"} ${file}`);
      },
      onThread: () => void (this.run.traits.isOpaque ||= this.#isInTests),
    });
  }

  /**
   * Gets a realm ready for tests: this process's own, or one that the runner has made.
   * @param {typeof globalThis} realm
   */
  prepare(realm) {
    marks.install(realm);
    marks.watchSpelling(realm, this.run.assignment.hasCandidates);
    this.#chance.install(realm);
  }

  serveToImport() {
    this.#imports.isInUse = true;
    this.aside(() => serveToImport(this.#imports.file));
  }

  /**
   * Does some of the runner's own work, which is not taken for the tests'.
   * @template T
   * @param {() => T} work
   */
  aside(work) {
    const before = this.#isInTests;
    this.#isInTests = false;
    try {
      return work();
    } finally {
      this.#isInTests = before;
    }
  }

  /** @param {FileAssignment} assignment */
  beginFile(assignment) {
    // Node would answer with the code from an earlier run.
    for (const file of this.#required) delete require.cache[file];
    this.#required.clear();
    marks.reset();
    this.stopping.hasStoppedSteps = false;
    this.run = new FileRun(assignment);
    this.#chance.restart(assignment.seed ?? null, assignment.file);
    this.#isInTests = true;
  }

  /**
   * Whether a test is to be skipped, whatever its file says.
   * @param {any} test
   */
  leavesOut(test) {
    const { assignment, failedTest, only } = this.run;
    if (assignment.isNeedless || (failedTest && !assignment.measures)) return true;
    return assignment.skip.includes(this.idOf(test)) || only?.has(this.idOf(test)) === false || this.stopping.isAsked();
  }

  /** @param {any} test */
  idOf(test) {
    return JSON.stringify([this.run.assignment.project, this.run.assignment.file, indexPath(test)]);
  }

  /**
   * @param {any} test
   * @returns {number[]} Its place in its file.
   */
  beginTest(test) {
    const { run } = this;
    const path = indexPath(test);
    run.ran += 1;
    // A delay counts its calls here, and each test must meet it.
    Reflect.deleteProperty(Atomics, "delays");
    this.#endStretch(null);
    this.#chance.restart(run.assignment.seed ?? null, [run.assignment.file, path]);
    return path;
  }

  /**
   * @param {any} test
   * @returns {boolean} Whether a failure of it counts.
   */
  endTest(test) {
    this.#endStretch(indexPath(test));
    const counts = !this.run.hasReadSource;
    this.run.hasReadSource = false;
    return counts;
  }

  /** @param {number[] | null} test The test that has just ended. Null for what ran outside any test. */
  #endStretch(test) {
    const heard = marks.take();
    for (const line of this.#notes.take()) {
      if (line.startsWith(LOADED)) this.run.paths.loaded.add(line.slice(1));
      else heard.push(line);
    }
    for (const line of this.#imports.take()) {
      this.hasImported = true;
      this.run.paths.loaded.add(line.slice(1));
    }
    if (heard.length > 0) this.run.stretches.push({ test, marks: heard });
  }

  /**
   * @param {any} file Its tasks.
   * @returns {FileReport}
   */
  endFile(file) {
    const { run } = this;
    this.#endStretch(null);
    run.stretches.push({ test: null, marks: marks.takeSpelled() });
    // A loop that had ended is not what has passed the limit.
    const turns = this.stopping.hasStoppedSteps || !this.stopping.isAsked() ? marks.turns : 0;
    const report = { ran: run.ran, path: run.failedTest, turns };
    if (!run.assignment.measures) return report;
    return {
      ...report,
      ...run.traits,
      stretches: run.stretches,
      ...Object.fromEntries(Object.entries(run.paths).map(([how, paths]) => [how, [...paths]])),
      tests: describeTests(file, (test, status) => run.sealed?.wasKeptFromRunning(test, status) ?? false),
      seconds: Number(now() - run.started) / 1e9,
    };
  }

  /** Stops listening, until the next file begins. */
  release() {
    this.#isInTests = false;
  }
}

module.exports = { Harness };
