// The coordinator: one vitest, which takes assignments from the adapter over standard input.
import fs from "node:fs";
import { Socket } from "node:net";
import { Readable } from "node:stream";
import { Channel } from "./channel.cjs";
import { findInstrumenter } from "./compat/instrumenters.mjs";
import { instrument } from "./instrument.mjs";
import { residentBytes } from "./memory.cjs";
import { Project } from "./project.mjs";
import { describeError, takeHits } from "./results.cjs";
import { Workers } from "./workers.mjs";

/**
 * @typedef {import("./project.mjs").TestFile} TestFile
 * @typedef {import("./protocol.js").Measurement} Measurement
 * @typedef {import("./protocol.js").Settings} Settings
 * @typedef {import("./protocol.js").ToAdapter} ToAdapter
 */

/** @type {Channel<import("./protocol.js").Assignment, ToAdapter>} */
const adapter = new Channel(new Socket({ fd: 0, readable: true, writable: true }));
// Standard input is the channel, so nothing else may open it.
Object.defineProperty(process, "stdin", { value: Readable.from([]) });
const idOf = (/** @type {TestFile} */ file, /** @type {number[] | undefined} */ path) =>
  path ? JSON.stringify([file.project, file.file, path]) : null;

class Coordinator {
  /** @type {string[]} */
  #served = [];
  #isStopping = false;
  #isMeasuring = false;

  /** @param {Project} project */
  constructor(project) {
    this.project = project;
    this.workers = new Workers(project, (file, path) => void adapter.send({ event: "test", id: idOf(file, path) }));
  }

  /**
   * @param {import("./protocol.js").Assignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  work(assignment) {
    [this.#isStopping, this.#isMeasuring] = [false, assignment.assignment === "measure"];
    if (assignment.assignment === "measure") return this.#measure(assignment);
    return assignment.assignment === "run" ? this.#run(assignment) : this.#findObstacle(assignment);
  }

  /** The test workers stop by themselves. This only keeps more files from starting. */
  stop() {
    this.#isStopping = true;
    if (this.#isMeasuring) void this.project.vitest.cancelCurrentRun("keyboard-input");
  }

  /** @param {Record<string, string>} texts What to serve, in place of whatever was served for the assignment before. */
  #serve(texts) {
    for (const file of this.#served) if (!(file in texts)) this.project.serve(file, undefined);
    for (const [file, text] of Object.entries(texts)) this.project.serve(file, text);
    this.#served = Object.keys(texts);
  }

  /** @param {import("./protocol.js").FileName} name */
  #find([project, name]) {
    return this.project.files.find((file) => file.project === project && file.file === name);
  }

  /**
   * @param {import("./protocol.js").MeasureAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #measure({ modules }) {
    const { settings, files } = this.project;
    const instrumenter = modules.length > 0 ? findInstrumenter(settings) : undefined;
    if (modules.length > 0 && !instrumenter) return { event: "problem", problem: "no-instrumenter", detail: "" };
    const maps = instrumenter ? await this.#serveInstrumented(instrumenter, modules) : {};
    /** @type {Pick<Measurement, "results" | "unhandled">} */
    const { results, unhandled } = { results: [], unhandled: [] };
    for (const project of new Set(files.map((file) => file.project))) {
      if (this.#isStopping) break;
      const own = files.filter((file) => file.project === project);
      const ran = await this.workers.runAnew(own, { measures: true });
      results.push(...own.map(({ file }, index) => ({ project, file, ...ran.reports[index] })));
      unhandled.push(...ran.unhandled);
    }
    return {
      event: "measured",
      maps,
      results,
      unhandled,
      // Global set-up runs in this process, before any test.
      atLoad: takeHits(),
      isSerial: this.project.isSerial(),
      tools: [`node@${process.versions.node}`, ...(instrumenter ? [instrumenter.tool] : [])],
      read: this.project.filesRead(),
      memory: residentBytes(),
    };
  }

  /**
   * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
   * @param {import("./protocol.js").ModuleText[]} modules
   */
  async #serveInstrumented(instrumenter, modules) {
    /** @type {Measurement["maps"]} */
    const maps = {};
    /** @type {Record<string, string>} */
    const texts = {};
    for (const module of modules) {
      try {
        const { code, ...map } = await instrument(instrumenter, module, this.project.settings.cache);
        [texts[module.file], maps[module.file]] = [code, map];
      } catch (error) {
        maps[module.file] = { unreadable: describeError(error).message.split("\n")[0].replace(`${module.file}: `, "") };
      }
    }
    this.#serve(texts);
    return maps;
  }

  /**
   * What keeps a file from a worker that stays: it must do the same twice over, and leave nothing behind.
   * @param {import("./protocol.js").ObstacleAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #findObstacle(assignment) {
    const file = this.#find(assignment.file);
    if (!file?.workerKind) return { event: "obstacle", obstacle: "its pool or its version of vitest" };
    this.#serve({});
    const counts = new Set();
    for (let round = 0; round < 2 && !this.#isStopping; round += 1) {
      const report = await this.workers.runWarm(file, {});
      const obstacle = report.isCrashed ? "a crash" : (report.error?.message ?? report.residue);
      if (obstacle) return { event: "obstacle", obstacle };
      counts.add(report.ran);
    }
    return { event: "obstacle", obstacle: counts.size === 1 ? null : "a changing number of tests" };
  }

  /**
   * @param {import("./protocol.js").RunAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #run({ files, stays, mutant }) {
    this.#serve(mutant ? { [mutant.file]: fs.readFileSync(mutant.text, "utf8") } : {});
    const purpose = { mutant: mutant ?? undefined };
    /** @type {import("./protocol.js").RunReport} */
    const report = { end: "passed", test: null, detail: "", ran: 0, loaded: false };
    /** @type {string[] | undefined} */
    let evaluated = stays ? [] : undefined;
    for (const [index, file] of (files?.map((name) => this.#find(name)) ?? this.project.files).entries()) {
      if (!file) Object.assign(report, { end: "not-selected", detail: files?.[index][1] });
      if (!file || this.#isStopping) break;
      const anew = stays ? undefined : await this.workers.runAnew([file], purpose);
      const ran = anew?.reports[0] ?? (await this.workers.runWarm(file, purpose));
      const error = ran.error ?? anew?.unhandled[0];
      report.ran += ran.ran ?? 0;
      report.loaded ||= ran.loaded ?? false;
      // `vi.resetModules` makes vitest forget what was loaded.
      const isKnown = !fs.readFileSync(file.absolute, "utf8").includes("resetModules");
      evaluated = ran.evaluated && isKnown ? evaluated?.concat(ran.evaluated) : undefined;
      if (error || ran.isCrashed) {
        report.end = ran.isFault ? "fault" : ran.isCrashed ? "crashed" : "failed";
        Object.assign(report, { test: idOf(file, ran.path), detail: error?.message ?? "its worker ended" });
        break;
      }
    }
    return { event: "done", report, evaluated, memory: residentBytes() };
  }
}

/**
 * Whose fault `error` is: that of whoever threw it.
 * @param {any} error
 * @returns {import("./protocol.js").Problem}
 */
function problemOf(error) {
  const frames = String(error?.stack).split("\n");
  const thrower = frames.find((frame) => /^\s+at .*\//.test(frame) && !frame.includes("node:"));
  const isOurs = thrower?.includes(new URL(".", import.meta.url).href) && !thrower.includes(".timestamp-");
  return error?.problem ?? (isOurs ? "fault" : "project");
}

const settings = /** @type {Settings} */ (/** @type {unknown} */ (await adapter.receive()));
try {
  const coordinator = new Coordinator(await Project.load(settings));
  process.on("SIGXCPU", () => coordinator.stop());
  await adapter.send({ event: "ready", warnings: coordinator.project.warnings() });
  for (let assignment; (assignment = await adapter.receive());) await adapter.send(await coordinator.work(assignment));
  await coordinator.workers.dismiss();
  // This runs the project's global teardown.
  await coordinator.project.vitest.close();
} catch (error) {
  await adapter.send({ event: "problem", problem: problemOf(error), detail: describeError(error).message });
}
process.exit(0);
