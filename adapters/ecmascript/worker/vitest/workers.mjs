// Runs test files in vitest's workers: in a new one each, or one after another in a worker that stays.
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { availableParallelism } from "node:os";
import { Channel } from "../channel.cjs";
import { describeError } from "../results.cjs";
import { assign } from "../test-files.cjs";
import { Progress } from "./progress.cjs";
import { Project } from "./project.mjs";

/**
 * @typedef {import("../protocol.js").TestFile} TestFile
 * @typedef {import("../protocol.js").FileReport} FileReport
 * @typedef {import("../protocol.js").Purpose} Purpose
 * @typedef {Channel<import("../protocol.js").FromWorker, import("../protocol.js").FileAssignment>} Line
 * @typedef {{channel: Line, progress: Progress}} Worker
 */

const LOOK_MILLISECONDS = 40;

/** @type {import("../protocol.js").Load} */
export async function load(settings, onTest, beforeProject) {
  const project = await Project.load(settings, beforeProject);
  const workers = new Workers(project, onTest);
  return {
    files: project.files,
    warnings: project.warnings(),
    unseen: project.unseen,
    isSerial: project.isSerial(),
    setUp: () => project.setUp(),
    serve: (file, text) => project.serve(file, text),
    runAnew: (files, purpose) => (purpose.measures ? workers.measure(files, purpose) : workers.runAnew(files, purpose)),
    runWarm: (file, purpose) => workers.runWarm(file, purpose),
    filesUsed: () => project.filesUsed(),
    cancel: () => void project.vitest.cancelCurrentRun("keyboard-input"),
    close: () => workers.dismiss().then(() => project.vitest.close()),
  };
}

class Workers {
  #project;
  #onTest;
  /** @type {(worker: Worker, file: string) => void} */
  #onHello = () => {};
  /** @type {{workerKind: string | undefined, worker: Worker, ended: Promise<unknown>, isAsNew?: boolean} | undefined} */
  #staying;
  /** How many hooks each file gets from libraries, where that is known for sure. @type {Map<TestFile, number>} */
  #hooksOf = new Map();

  /**
   * @param {Project} project
   * @param {import("../protocol.js").OnTest} onTest
   */
  constructor(project, onTest) {
    this.#project = project;
    this.#onTest = onTest;
    const server = createServer(async (socket) => {
      /** @type {Line} */
      const channel = new Channel(socket);
      const hello = await channel.receive();
      if (hello?.event === "hello") this.#onHello({ channel, progress: new Progress(hello.progress) }, hello.file);
    });
    server.listen(`${project.settings.work}/socket`);
  }

  /**
   * @param {Worker} worker
   * @param {TestFile} file
   * @param {Purpose} purpose
   * @param {boolean} isNeedless
   * @returns {Promise<FileReport>}
   */
  async #runFile({ channel, progress }, file, purpose, isNeedless = false) {
    void channel.send(assign(this.#project.settings, file, purpose, isNeedless));
    /** @type {number[] | undefined} */
    let told;
    const looking = setInterval(() => {
      const path = progress.read();
      if (path && String(path) !== String(told)) this.#onTest(file, (told = path));
    }, LOOK_MILLISECONDS);
    const message = await channel.receive();
    clearInterval(looking);
    if (told) this.#onTest(file, undefined);
    return message?.event === "done" ? message : { isCrashed: true, path: progress.read() };
  }

  /**
   * Starting a worker may cost far more than a file's tests. So files share one for as long as it is as good as new, and
   * that is quicker than giving each its own on all the cores. A file that fails there gets its own too.
   * @param {TestFile[]} files
   * @param {Purpose} purpose
   */
  async measure(files, purpose) {
    /** @type {{file: TestFile, report: FileReport}[]} */
    const shared = [];
    const rest = [...files];
    const kind = this.#project.settings.sealed.length === 0 ? files[0].workerKind : undefined;
    let [startSeconds, testSeconds] = [0, 0];
    await this.dismiss();
    for (const file of files.filter(({ workerKind }) => kind && workerKind === kind)) {
      const begun = performance.now();
      const report = await this.runWarm(file, purpose);
      if (report.error || report.isCrashed) break;
      shared.push({ file, report });
      rest.splice(rest.indexOf(file), 1);
      // The first file also has the modules transformed.
      if (shared.length === 1) startSeconds = (performance.now() - begun) / 1000 - (report.seconds ?? 0);
      else testSeconds += report.seconds ?? 0;
      const isSlower = testSeconds * (availableParallelism() - 1) > startSeconds * shared.length;
      if (!report.isAsNew || !this.#staying || isSlower) break;
    }
    await this.dismiss();
    const { ran, unhandled } =
      rest.length > 0 && !this.#isStopped() ? await this.runAnew(rest, purpose) : { ran: [], unhandled: [] };
    return { ran: [...shared, ...ran], unhandled };
  }

  #isStopped() {
    return existsSync(`${this.#project.settings.scratch}/stop`);
  }

  /**
   * Runs `files`, which are of one project, each in a new worker or, if they share modules, all in one.
   * @param {TestFile[]} files
   * @param {Purpose} purpose
   */
  async runAnew(files, purpose) {
    await this.dismiss();
    /** @type {Map<TestFile, Promise<FileReport>>} */
    const reports = new Map();
    let hasFailed = false;
    const runFile = async (/** @type {Worker} */ worker, /** @type {TestFile} */ file) => {
      const report = await this.#runFile(worker, file, purpose, hasFailed && !purpose.measures);
      worker.progress.remove();
      hasFailed ||= Boolean(report.error);
      return report;
    };
    this.#onHello = (worker, absolute) => {
      const file = files.find((one) => one.absolute === absolute);
      if (file) reports.set(file, runFile(worker, file));
    };
    const unhandled = (await this.#project.run(files)).map(describeError);
    /** @type {FileReport} */
    const noWorker = { isFault: true, error: unhandled[0] ?? describeError("its worker did not start") };
    const inOrder = [...new Set([...reports.keys(), ...files])];
    const ran = await Promise.all(
      inOrder.map(async (file) => ({ file, report: await (reports.get(file) ?? noWorker) })),
    );
    return { ran, unhandled };
  }

  /**
   * @param {TestFile} file
   * @param {Purpose} purpose
   * @returns {Promise<FileReport>}
   */
  async runWarm(file, purpose) {
    if (this.#staying?.workerKind !== file.workerKind) await this.dismiss();
    const wasAsNew = this.#staying?.isAsNew ?? true;
    if (!this.#staying) {
      /** @type {Promise<Worker>} */
      const greeted = new Promise((resolve) => (this.#onHello = resolve));
      const ended = this.#project.run([file]);
      const worker = await Promise.race([greeted, ended.then(() => undefined)]);
      if (!worker) return { isFault: true, error: describeError((await ended)[0] ?? "its worker did not start") };
      this.#staying = { workerKind: file.workerKind, worker, ended };
    }
    const report = await this.#runFile(this.#staying.worker, file, { ...purpose, stays: true });
    const { given = 0, withheld = 0 } = report.hooks ?? {};
    // A new worker withholds nothing.
    const mayLackHooks = withheld > 0 && given < (this.#hooksOf.get(file) ?? Infinity);
    if (withheld === 0 && !purpose.mutant) this.#hooksOf.set(file, given);
    if (this.#staying) this.#staying.isAsNew = report.isAsNew ?? false;
    // A library remembers what earlier runs have given it, so only a worker that is as good as new is believed to fail.
    const isInDoubt = mayLackHooks || (!wasAsNew && Boolean(report.error));
    if (report.residue || report.isWorn || isInDoubt) await this.dismiss();
    return isInDoubt && !this.#isStopped() ? this.runWarm(file, purpose) : report;
  }

  /** Lets the worker that stays end. */
  async dismiss() {
    const staying = this.#staying;
    this.#staying = undefined;
    staying?.worker.channel.close();
    staying?.worker.progress.remove();
    await staying?.ended;
  }
}
