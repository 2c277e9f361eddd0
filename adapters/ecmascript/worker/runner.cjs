// The runner inside vitest's test workers. It reports to the coordinator, and can stay for more files.
"use strict";

const { existsSync, statSync } = require("node:fs");
const { connect } = require("node:net");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { Lines } = require("./lines.cjs");
const { Modules } = require("./modules.cjs");
const { Residue } = require("./residue.cjs");
const { describeError, describeTests, firstError, indexPath } = require("./results.cjs");
const { askToKeep, watch } = require("./sharing.cjs");

/** A worker that has grown by this much is replaced, so that no mutant is blamed for its memory. */
const MAX_GROWTH_BYTES = 200 << 20;
const now = process.hrtime.bigint;
const globals = /** @type {Record<string, any>} */ (globalThis);

/**
 * @typedef {object} Tools
 * @property {any} vi
 * @property {((files: any[], runner: any) => Promise<unknown>) | undefined} startTests Given for vitest 2 and 3.
 * @property {string} scratch
 */

/** One test file's run. */
class Visit {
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
  /** @type {Set<string>} */
  read = new Set();
  /** @type {Set<string>} */
  written = new Set();
  /** @type {{test: number[] | null, hits: Record<string, {s: number[], f: number[]}>}[]} */
  coverage = [];

  /** @param {Record<string, any>} job */
  constructor(job) {
    this.job = job;
    globals.__sm_ran__ = false;
  }

  /**
   * Takes Istanbul's counters, and sets them back to nothing.
   * @param {number[] | null} test Null for what ran outside any test.
   */
  takeCoverage(test) {
    if (!this.job.measures) return;
    const take = (/** @type {Record<string, number>} */ counters) =>
      Object.keys(counters).flatMap((key) => (counters[key] > 0 ? ((counters[key] = 0), [Number(key)]) : []));
    const files = Object.entries(globals.__sm_coverage__ ?? {}).map(([file, { s, f }]) => [
      file,
      { s: take(s), f: take(f) },
    ]);
    this.coverage.push({ test, hits: Object.fromEntries(files) });
  }
}

/**
 * @param {any} Base vitest's runner, or the project's own.
 * @param {Tools} tools
 */
function extend(Base, { vi, startTests, scratch }) {
  const state = globals.__vitest_worker__;
  const coordinator = new Lines(connect(`${scratch}/socket`));
  let visit = new Visit({});
  /** @type {{modules: Modules, residue: Residue, memory: number} | undefined} */
  let stay;
  let isLooping = false;

  function guard() {
    watch([scratch], {
      onRead: (file) => void (visit.job.measures && visit.read.add(file)),
      onSocket: () => void (visit.isExclusive = true),
      onProcess() {
        visit.isExclusive = visit.startsProcesses = true;
        if (visit.job.mutant && !visit.job.may_start_processes)
          askToKeep(`${scratch}/refuse`, "whatever a new process changes");
      },
      onWrite(file) {
        visit.isExclusive = true;
        if (visit.written.has(file)) return;
        const { mutant, may_write } = visit.job;
        const isRefused =
          mutant && (!may_write || (!may_write.includes(file) && existsSync(file) && !statSync(file).isDirectory()));
        // The adapter never answers a refusal: it ends the process.
        askToKeep(`${scratch}/${isRefused ? "refuse" : "keep"}`, file);
        visit.written.add(file);
      },
    });
  }

  /** A proposed test could tell a mutant by `toString`, which proves nothing about what it does. */
  function watchSourceReading() {
    const spell = Function.prototype.toString;
    // oxlint-disable-next-line no-extend-native
    Function.prototype.toString = function () {
      const caller = new Error().stack
        ?.split("\n")
        .slice(2)
        .find((frame) => frame.includes("/"));
      visit.hasReadSource ||= Boolean(visit.job.mutant && caller?.includes(visit.job.absolute));
      return spell.call(this);
    };
  }

  return class Runner extends Base {
    /** @param {string[]} paths */
    async onBeforeCollect(paths) {
      if (!visit.job.file) await this.smFirstJob(paths[0]);
      return super.onBeforeCollect?.(paths);
    }

    /** @param {string} file */
    async smFirstJob(file) {
      await coordinator.send({ event: "hello", file });
      visit = new Visit((await coordinator.receive()) ?? {});
      this.config.includeTaskLocation = visit.job.measures;
      const snapshots = state.config.snapshotOptions;
      snapshots.snapshotEnvironment.saveSnapshotFile = snapshots.snapshotEnvironment.removeSnapshotFile =
        async () => {};
      guard();
      if (visit.job.hasCandidates) watchSourceReading();
      if (visit.job.stays) {
        const modules = new Modules(state, (error) => void (visit.unhandled ??= error));
        modules.serve(visit.job.mutant);
        stay = { modules, residue: new Residue(), memory: process.memoryUsage.rss() };
      }
    }

    /** @param {any} test */
    async onBeforeRunTask(test) {
      const path = indexPath(test);
      const isSkipped = visit.job.skip.includes(JSON.stringify([test.file.projectName ?? "", visit.job.file, path]));
      if (isSkipped || (visit.failedTest && !visit.job.measures)) test.mode = "skip";
      if (test.mode === "run" || test.mode === "queued") {
        visit.ran += 1;
        visit.takeCoverage(null);
        void coordinator.send({ event: "test", path });
      }
      return super.onBeforeRunTask?.(test);
    }

    /** @param {any} test */
    async onAfterRunTask(test) {
      visit.takeCoverage(indexPath(test));
      if (visit.hasReadSource && test.result?.state === "fail")
        test.result = { ...test.result, state: "pass", errors: undefined };
      visit.hasReadSource = false;
      if (test.result?.state === "fail") visit.failedTest ??= indexPath(test);
      return super.onAfterRunTask?.(test);
    }

    /** @param {any[]} files */
    async onAfterRunFiles(files) {
      await super.onAfterRunFiles?.(files);
      await this.smReport(files[0]);
      if (isLooping) return;
      // vitest 4 and later go on to whatever is added to their list of files. Earlier ones work from a copy.
      for (let job; stay && (job = await coordinator.receive());) {
        visit = new Visit(job);
        stay.modules.serve(job.mutant);
        const [first] = state.ctx.files;
        const next = typeof first === "string" ? job.absolute : { filepath: job.absolute };
        if (!startTests) return void state.ctx.files.push(next);
        isLooping = true;
        stay.modules.forgetMocks();
        vi.resetModules();
        state.filepath = job.absolute;
        await startTests([next], this);
      }
      coordinator.close();
    }

    /** @param {any} file */
    async smReport(file) {
      visit.takeCoverage(null);
      /** @type {Record<string, unknown>} */
      const more = {};
      if (stay) {
        more.evaluated = stay.modules.evaluated();
        for (const undo of ["resetConfig", "useRealTimers", "restoreAllMocks", "unstubAllGlobals", "unstubAllEnvs"])
          vi[undo]();
        // A rejection that nobody handles is noticed a turn later.
        await nextTurn();
        more.residue = stay.residue.find();
        more.isWorn = process.memoryUsage.rss() - stay.memory > MAX_GROWTH_BYTES;
      }
      if (visit.job.measures) {
        const { coverage, isExclusive, startsProcesses } = visit;
        const [read, written, seconds] = [[...visit.read], [...visit.written], Number(now() - visit.started) / 1e9];
        Object.assign(more, {
          tests: describeTests(file),
          coverage,
          isExclusive,
          startsProcesses,
          read,
          written,
          seconds,
        });
      }
      const isUnhandled = visit.unhandled && !this.config.dangerouslyIgnoreUnhandledErrors;
      const error = firstError(file) ?? (isUnhandled ? describeError(visit.unhandled) : undefined);
      const loaded = globals.__sm_ran__ === visit.job.mutant?.stamp;
      await coordinator.send({ event: "done", error, path: visit.failedTest, ran: visit.ran, loaded, ...more });
    }
  };
}

module.exports = { extend };
