// The runner inside vitest's test workers. It reports to the coordinator, and can stay for more files.
"use strict";

const { connect } = require("node:net");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { Chance } = require("./chance.cjs");
const { Channel } = require("./channel.cjs");
const { Modules, obstacleToStaying, queueFile, switchOffSnapshotWrites } = require("./compat/modules.cjs");
const { ask } = require("./guard.cjs");
const { residentBytes } = require("./memory.cjs");
const { Residue } = require("./residue.cjs");
const { describeError, describeTests, firstError, indexPath, takeEntered, takeHits } = require("./results.cjs");
const { SealedTests } = require("./sealed.cjs");
const { watch } = require("./sharing.cjs");
const { Stopping } = require("./stopping.cjs");

/**
 * @typedef {import("./protocol.js").FileAssignment} FileAssignment
 * @typedef {import("./protocol.js").FileReport} FileReport
 *
 * @typedef {object} Tools
 * @property {any} vi
 * @property {((files: any[], runner: any) => Promise<unknown>) | undefined} startTests Given for vitest 2 and 3.
 * @property {((test: any) => () => unknown) | undefined} bodyOf
 * @property {boolean} hasOwnRunner Whether the project has a runner of its own.
 * @property {string} scratch
 */

/** A worker that has grown by this much is replaced, so that no mutant is blamed for its memory. */
const MAX_GROWTH_BYTES = 200 << 20;
const UNDO = ["resetConfig", "useRealTimers", "restoreAllMocks", "unstubAllGlobals", "unstubAllEnvs"];
const now = process.hrtime.bigint;

// A worker whose files share their modules may make a runner for each file. These are the same for all.
/** @type {{chance: Chance, stopping: Stopping} | undefined} */
let ofProcess;
/** @type {FileRun} */
let run;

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
  isExclusive = false;
  startsProcesses = false;
  startsThreads = false;
  /** @type {Set<string>} */
  read = new Set();
  /** @type {Set<string>} */
  sought = new Set();
  /** @type {Set<string>} */
  listed = new Set();
  /** @type {NonNullable<FileReport["entered"]>} */
  entered = [];
  /** @type {NonNullable<FileReport["coverage"]>} */
  coverage = [];

  /** @param {FileAssignment} assignment */
  constructor(assignment) {
    this.assignment = assignment;
    this.sealed = assignment.sealed.length > 0 ? new SealedTests(assignment.sealed) : undefined;
  }

  /** @param {any} task The test that has just ended. Null for what ran outside any test. */
  takeCoverage(task) {
    const test = task && indexPath(task);
    if (this.assignment.measures) this.coverage.push({ test, hits: takeHits() });
    const functions = takeEntered();
    if (functions.length > 0) this.entered.push({ test: task?.concurrent ? null : test, functions });
  }

  /**
   * @param {any} file
   * @returns {FileReport}
   */
  measured(file) {
    const { coverage, isExclusive, startsProcesses, startsThreads } = this;
    const tests = describeTests(file, (test, status) => this.sealed?.wasKeptFromRunning(test, status) ?? false);
    const seconds = Number(now() - this.started) / 1e9;
    const paths = { read: [...this.read], sought: [...this.sought], listed: [...this.listed] };
    return { tests, coverage, isExclusive, startsProcesses, startsThreads, seconds, ...paths };
  }
}

/**
 * Notes what the tests share, and holds a mutant to the guard's answers.
 * @param {string} scratch
 */
function guard(scratch) {
  const check = (/** @type {string} */ verb, file = "", source = "") => {
    run.isExclusive = true;
    if (ask(scratch, verb, file, source) || !run.assignment.mutant) return;
    throw Object.assign(new Error(`sm does not let this mutant do that: ${verb} ${file}`), { code: "EACCES" });
  };
  watch([scratch], {
    onChange: check,
    onRead: (file, how) => void (run.assignment.measures && run[how].add(file)),
    onThread: () => void (run.startsThreads = true),
    onSocket: () => check("port"),
    onProcess() {
      run.startsProcesses = true;
      check("process");
    },
  });
}

/** A proposed test could tell a mutant by `toString`, which proves nothing about what it does. */
function watchSourceReading() {
  const spell = Function.prototype.toString;
  // oxlint-disable-next-line no-extend-native
  Function.prototype.toString = function () {
    const frames = new Error().stack?.split("\n").slice(2);
    const caller = frames?.find((frame) => frame.includes("/"));
    run.hasReadSource ||= Boolean(run.assignment.mutant && caller?.includes(run.assignment.absolute));
    return spell.call(this);
  };
}

/**
 * @param {any} Base vitest's runner, or the project's own.
 * @param {Tools} tools
 */
function extend(Base, { vi, startTests, bodyOf, hasOwnRunner, scratch }) {
  const { chance, stopping } = (ofProcess ??= { chance: new Chance(), stopping: new Stopping(scratch) });
  /** @type {Channel<FileAssignment, import("./protocol.js").FromWorker>} */
  let coordinator;
  /** @type {{modules: Modules, residue: Residue, memory: number} | undefined} */
  let stay;
  let isLooping = false;

  class Runner extends Base {
    /** @param {string[]} paths */
    async onBeforeCollect(paths) {
      if (!stay) await this.smGreet(paths[0]);
      chance.restart(run.assignment.seed ?? null, run.assignment.file);
      return super.onBeforeCollect?.(paths);
    }

    /**
     * Asks what to do with a file that vitest has given to this worker.
     * @param {string} file
     */
    async smGreet(file) {
      const isFirst = !run;
      coordinator = new Channel(connect(`${scratch}/socket`));
      await coordinator.send({ event: "hello", file });
      run = new FileRun((await coordinator.receive()) ?? process.exit(1));
      this.config.includeTaskLocation = run.assignment.measures;
      switchOffSnapshotWrites(this.config);
      if (!isFirst) return;
      chance.install();
      guard(scratch);
      if (run.assignment.hasCandidates) watchSourceReading();
      if (run.assignment.stays && !obstacleToStaying()) {
        const modules = new Modules((error) => void (run.unhandled ??= error));
        modules.serve(run.assignment.mutant);
        stay = { modules, residue: new Residue(), memory: residentBytes() };
      }
    }

    /** @param {any[]} files */
    onCollected(files) {
      const { testNamePattern, tagsFilter, setupFiles } = this.config;
      run.sealed?.collected(
        files[0],
        Boolean(testNamePattern || tagsFilter?.length || hasOwnRunner),
        setupFiles.length > 0,
      );
      return super.onCollected?.(files);
    }

    /** @param {any} test */
    async onBeforeRunTask(test) {
      const path = indexPath(test);
      const id = JSON.stringify([test.file.projectName ?? "", run.assignment.file, path]);
      const isLeftOut = run.assignment.skip.includes(id) || run.assignment.only?.includes(id) === false;
      const isNeedless = run.assignment.isNeedless || (run.failedTest && !run.assignment.measures);
      if (isLeftOut || isNeedless || stopping.isAsked()) test.mode = "skip";
      if (test.mode === "run" || test.mode === "queued") {
        run.ran += 1;
        run.takeCoverage(null);
        run.sealed?.watch(test);
        chance.restart(run.assignment.seed ?? null, [run.assignment.file, path]);
        void coordinator.send({ event: "test", path });
      }
      return super.onBeforeRunTask?.(test);
    }

    /** @param {any} test */
    async onAfterRunTask(test) {
      run.takeCoverage(test);
      if (run.hasReadSource && test.result?.state === "fail") {
        test.result = { ...test.result, state: "pass", errors: undefined };
      }
      run.hasReadSource = false;
      if (test.result?.state === "fail") run.failedTest ??= indexPath(test);
      return super.onAfterRunTask?.(test);
    }

    /** @param {any[]} files */
    async onAfterRunFiles(files) {
      await super.onAfterRunFiles?.(files);
      await this.smReport(files[0]);
      if (isLooping) return;
      for (let assignment; stay && (assignment = await coordinator.receive());) {
        run = new FileRun(assignment);
        stopping.stamp = undefined;
        stay.modules.serve(assignment.mutant);
        // vitest 4 and later go on to whatever is added to their list of files. Earlier ones work from a copy.
        const next = queueFile(assignment.absolute, { isTakenUp: !startTests });
        if (!startTests) return;
        isLooping = true;
        stay.modules.forgetMocks();
        vi.resetModules();
        await startTests([next], this);
      }
      coordinator.close();
    }

    /** @param {any} file */
    async smReport(file) {
      run.takeCoverage(null);
      /** @type {FileReport} */
      const report = run.assignment.measures ? run.measured(file) : { entered: run.entered };
      if (stay) {
        for (const undo of UNDO) vi[undo]();
        // A rejection that nobody handles is noticed a turn later.
        await nextTurn();
        report.residue = stay.residue.find();
        // A test that was given up on may still be running.
        report.isWorn = stopping.isAsked() || residentBytes() - stay.memory > MAX_GROWTH_BYTES;
      } else if (run.assignment.stays) {
        report.residue = obstacleToStaying();
      }
      const isUnhandled = run.unhandled && !this.config.dangerouslyIgnoreUnhandledErrors;
      const error = firstError(file) ?? (isUnhandled ? describeError(run.unhandled) : undefined);
      await coordinator.send({ event: "done", error, path: run.failedTest, ran: run.ran, ...report });
    }
  }

  // Without this, a test that waits is killed when it is stopped, and its teardown does not run.
  const runBody = Base.prototype.runTask ?? (bodyOf && ((/** @type {any} */ test) => bodyOf(test)()));
  if (runBody) {
    Runner.prototype.runTask = function (/** @type {any} */ test) {
      const body = () => stopping.run(() => runBody.call(this, test));
      return run.sealed ? run.sealed.run(test, body) : body();
    };
  }
  return Runner;
}

module.exports = { extend };
