// The runner inside vitest's test workers. It reports to the coordinator, and can stay for more files.
"use strict";

const { connect } = require("node:net");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { fileURLToPath } = require("node:url");
const { threadId } = require("node:worker_threads");
const { Channel } = require("../channel.cjs");
const compat = require("../compat/modules.cjs");
const { Harness } = require("../harness.cjs");
const { residentBytes } = require("../memory.cjs");
const { isProjects } = require("../outside/served.cjs");
const { Residue } = require("../residue/index.cjs");
const { describeError, firstError, indexPath } = require("../results.cjs");
const { Libraries } = require("./libraries.cjs");
const { Progress } = require("./progress.cjs");

/**
 * @typedef {import("../protocol.js").FileAssignment} FileAssignment
 *
 * @typedef {object} Tools
 * @property {any} vi
 * @property {((files: any[], runner: any) => Promise<unknown>) | undefined} startTests Given for vitest 2 and 3.
 * @property {((test: any) => () => unknown) | undefined} bodyOf
 * @property {() => any} currentSuite
 * @property {boolean} hasOwnRunner Whether the project has a runner of its own.
 * @property {string} socket Where the coordinator listens.
 */

/** A worker that has grown by this much is replaced, so that no mutant is blamed for its memory. */
const MAX_GROWTH_BYTES = 200 << 20;
const UNDO = ["resetConfig", "useRealTimers", "restoreAllMocks", "unstubAllGlobals", "unstubAllEnvs"];

/** A worker whose files share their modules may make a runner for each file. This is the same for all. @type {Harness} */
let harness;

/**
 * @param {any} Base vitest's runner, or the project's own.
 * @param {Tools} tools
 */
function extend(Base, { vi, startTests, bodyOf, currentSuite, hasOwnRunner, socket }) {
  /** @type {Channel<FileAssignment, import("../protocol.js").FromWorker>} */
  let coordinator;
  /** @type {{modules: compat.Modules, residue: Residue, libraries: Libraries, memory: number} | undefined} */
  let stay;
  /** @type {Progress} */
  let progress;
  let isLooping = false;

  class Runner extends Base {
    /** @param {string[]} paths */
    async onBeforeCollect(paths) {
      if (!stay) await this.smGreet(paths[0]);
      return super.onBeforeCollect?.(paths);
    }

    /**
     * Asks what to do with a file that vitest has given to this worker.
     * @param {string} file
     */
    async smGreet(file) {
      coordinator = new Channel(connect(socket));
      const place = `${socket}-${process.pid}-${threadId}-${process.hrtime.bigint()}`;
      progress = new Progress(place);
      await coordinator.send({ event: "hello", file, progress: place });
      const assignment = (await coordinator.receive()) ?? process.exit(1);
      this.config.includeTaskLocation = assignment.measures;
      compat.switchOffSnapshotWrites(this.config);
      if (!harness) this.smStart(assignment);
      harness.beginFile(assignment);
    }

    /** @param {FileAssignment} assignment */
    smStart(assignment) {
      harness = new Harness(assignment);
      harness.prepare(globalThis);
      const seesExternals = compat.aroundExternals(this, (id, load) => {
        if (isProjects(id.startsWith("file:") ? fileURLToPath(id) : id)) harness.serveToImport();
        return stay ? stay.libraries.import(id, load) : load();
      });
      if (assignment.stays && seesExternals && !compat.obstacleToStaying()) {
        const modules = new compat.Modules((error) => void (harness.run.unhandled ??= error));
        const residue = new Residue(true);
        modules.serve(assignment.mutant);
        stay = { modules, residue, libraries: new Libraries(residue, currentSuite), memory: residentBytes() };
      }
    }

    /** @param {any[]} files */
    onCollected(files) {
      const { testNamePattern, tagsFilter, setupFiles } = this.config;
      const isFiltered = Boolean(testNamePattern || tagsFilter?.length || hasOwnRunner);
      harness.run.sealed?.collected(files[0], isFiltered, setupFiles.length > 0);
      return super.onCollected?.(files);
    }

    /** @param {any} test */
    async onBeforeRunTask(test) {
      if (harness.leavesOut(test)) test.mode = "skip";
      if (test.mode === "run" || test.mode === "queued") {
        harness.run.sealed?.watch(test);
        progress.write(harness.beginTest(test));
      }
      return super.onBeforeRunTask?.(test);
    }

    /** @param {any} test */
    async onAfterRunTask(test) {
      const counts = harness.endTest(test);
      if (test.result?.state === "fail") {
        if (counts) harness.run.failedTest ??= indexPath(test);
        else test.result = { ...test.result, state: "pass", errors: undefined };
      }
      return super.onAfterRunTask?.(test);
    }

    /** @param {any[]} files */
    async onAfterRunFiles(files) {
      await super.onAfterRunFiles?.(files);
      await this.smReport(files[0]);
      if (isLooping) return;
      for (let assignment; stay && (assignment = await coordinator.receive());) {
        harness.beginFile(assignment);
        stay.modules.serve(assignment.mutant);
        // vitest 4 and later go on to whatever is added to their list of files. Earlier ones work from a copy.
        const next = compat.queueFile(assignment.absolute, { isTakenUp: !startTests });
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
      const report = harness.endFile(file);
      if (stay) {
        for (const undo of UNDO) vi[undo]();
        // A rejection that nobody handles is noticed a turn later.
        await nextTurn();
      }
      const { unhandled, assignment } = harness.run;
      const isUnhandled = unhandled && !this.config.dangerouslyIgnoreUnhandledErrors;
      report.error = firstError(file) ?? (isUnhandled ? describeError(unhandled) : undefined);
      if (stay) {
        report.residue = harness.hasImported ? "a module that Node itself imports" : await stay.residue.putBack();
        report.isAsNew = stay.libraries.areUnused();
        report.hooks = stay.libraries.endFile();
        // A test that was given up on may still be running.
        report.isWorn = harness.stopping.isAsked() || residentBytes() - stay.memory > MAX_GROWTH_BYTES;
      } else if (assignment.stays) {
        report.residue = compat.obstacleToStaying() ?? "the way that it loads modules";
      }
      progress.write(undefined);
      await coordinator.send({ event: "done", ...report });
    }
  }

  // Without this, a test that waits is killed when it is stopped, and its teardown does not run.
  const runBody = Base.prototype.runTask ?? (bodyOf && ((/** @type {any} */ test) => bodyOf(test)()));
  if (runBody) {
    Runner.prototype.runTask = function (/** @type {any} */ test) {
      const body = () => harness.stopping.run(() => runBody.call(this, test));
      return harness.run.sealed ? harness.run.sealed.run(test, body) : body();
    };
  }
  return Runner;
}

module.exports = { extend };
