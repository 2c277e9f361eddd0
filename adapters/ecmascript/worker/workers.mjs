// Runs test files: in a new worker each, or one after another in a worker that stays.
import { createServer } from "node:net";
import { Channel } from "./channel.cjs";
import { describeError } from "./results.cjs";

/**
 * @typedef {import("./project.mjs").TestFile} TestFile
 * @typedef {import("./protocol.js").FileReport} FileReport
 * @typedef {import("./protocol.js").Purpose} Purpose
 * @typedef {Channel<import("./protocol.js").FromWorker, import("./protocol.js").FileAssignment>} Worker
 */

export class Workers {
  #project;
  #onTest;
  /** @type {(worker: Worker, file: string) => void} */
  #onHello = () => {};
  /** @type {{workerKind: string | undefined, worker: Worker, ended: Promise<unknown>} | undefined} */
  #staying;

  /**
   * @param {import("./project.mjs").Project} project
   * @param {(file: TestFile, path: number[] | undefined) => void} onTest Called as each test starts, and after the last.
   */
  constructor(project, onTest) {
    this.#project = project;
    this.#onTest = onTest;
    const server = createServer(async (socket) => {
      /** @type {Worker} */
      const worker = new Channel(socket);
      const hello = await worker.receive();
      if (hello?.event === "hello") this.#onHello(worker, hello.file);
    });
    server.listen(`${project.settings.scratch}/socket`);
  }

  /**
   * @param {Worker} worker
   * @param {TestFile} file
   * @param {Purpose} purpose
   * @param {boolean} isNeedless
   * @returns {Promise<FileReport>}
   */
  async #runFile(worker, file, purpose, isNeedless = false) {
    const { skip, sealed, candidates } = this.#project.settings;
    void worker.send({
      ...purpose,
      skip,
      sealed,
      isNeedless,
      hasCandidates: Object.keys(candidates).length > 0,
      file: file.file,
      absolute: file.absolute,
    });
    let path;
    for (let message; (message = await worker.receive());) {
      if (message.event === "test") path = message.path;
      this.#onTest(file, message.event === "test" ? path : undefined);
      if (message.event === "done") return message;
    }
    return { isCrashed: true, path };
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
    const ran = await Promise.all(inOrder.map(async (file) => ({ file, report: await (reports.get(file) ?? noWorker) })));
    return { ran, unhandled };
  }

  /**
   * @param {TestFile} file
   * @param {Purpose} purpose
   * @returns {Promise<FileReport>}
   */
  async runWarm(file, purpose) {
    if (this.#staying?.workerKind !== file.workerKind) await this.dismiss();
    if (!this.#staying) {
      /** @type {Promise<Worker>} */
      const greeted = new Promise((resolve) => (this.#onHello = resolve));
      const ended = this.#project.run([file]);
      const worker = await Promise.race([greeted, ended.then(() => undefined)]);
      if (!worker) return { isFault: true, error: describeError((await ended)[0] ?? "its worker did not start") };
      this.#staying = { workerKind: file.workerKind, worker, ended };
    }
    const report = await this.#runFile(this.#staying.worker, file, { ...purpose, stays: true });
    if (report.residue || report.isWorn) await this.dismiss();
    return report;
  }

  /** Lets the worker that stays end. */
  async dismiss() {
    const staying = this.#staying;
    this.#staying = undefined;
    staying?.worker.close();
    await staying?.ended;
  }
}
