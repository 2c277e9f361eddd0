// Runs test files: in a new worker each, or one after another in a worker that stays.
import { createServer } from "node:net";
import { Lines } from "./lines.cjs";
import { describeError } from "./results.cjs";

/**
 * @typedef {import("./project.mjs").TestFile} TestFile
 * @typedef {Record<string, any>} Message
 */

export class Workers {
  #project;
  #onTest;
  /** @type {(worker: Lines, hello: Message) => void} */
  #onHello = () => {};
  /** @type {{habitat: string | undefined, worker: Lines, ended: Promise<unknown>} | undefined} */
  #staying;

  /**
   * @param {import("./project.mjs").Project} project
   * @param {(file: TestFile, path: number[] | undefined) => void} onTest Called as each test starts, and after the last.
   */
  constructor(project, onTest) {
    this.#project = project;
    this.#onTest = onTest;
    const server = createServer(async (socket) => {
      const worker = new Lines(socket);
      const hello = await worker.receive();
      if (hello) this.#onHello(worker, hello);
    });
    server.listen(`${project.settings.scratch}/socket`);
  }

  /**
   * @param {Lines} worker
   * @param {TestFile} file
   * @param {Message} job
   * @returns {Promise<Message>}
   */
  async #visit(worker, file, job) {
    const { skip, candidates } = this.#project.settings;
    void worker.send({
      ...job,
      skip,
      hasCandidates: Object.keys(candidates).length > 0,
      file: file.file,
      absolute: file.absolute,
    });
    let path;
    for (let message; (message = await worker.receive());) {
      this.#onTest(file, message.event === "test" ? (path = message.path) : undefined);
      if (message.event === "done") return message;
    }
    return { isCrashed: true, path };
  }

  /**
   * Runs each of `files`, which are of one project, in a new worker.
   * @param {TestFile[]} files
   * @param {Message} job
   */
  async runAnew(files, job) {
    await this.dismiss();
    /** @type {Map<TestFile, Promise<Message>>} */
    const visits = new Map();
    this.#onHello = (worker, hello) => {
      const file = files.find((one) => one.absolute === hello.file);
      if (file) visits.set(file, this.#visit(worker, file, job));
    };
    const unhandled = (await this.#project.run(files)).map(describeError);
    /** @type {Message} */
    const noWorker = { isFault: true, error: unhandled[0] ?? describeError("its worker did not start") };
    return { reports: await Promise.all(files.map((file) => visits.get(file) ?? noWorker)), unhandled };
  }

  /**
   * @param {TestFile} file
   * @param {Message} job
   * @returns {Promise<Message>}
   */
  async runWarm(file, job) {
    if (this.#staying?.habitat !== file.habitat) await this.dismiss();
    if (!this.#staying) {
      /** @type {Promise<Lines>} */
      const greeted = new Promise((resolve) => (this.#onHello = resolve));
      const ended = this.#project.run([file]);
      const worker = await Promise.race([greeted, ended.then(() => undefined)]);
      if (!worker) return { isFault: true, error: describeError((await ended)[0] ?? "its worker did not start") };
      this.#staying = { habitat: file.habitat, worker, ended };
    }
    const report = await this.#visit(this.#staying.worker, file, { ...job, stays: true });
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
