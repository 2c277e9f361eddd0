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
import { watchLookups } from "./sharing.cjs";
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
/** What this process has looked for and listed while it served the baseline. */
const lookups = { isListening: false, read: new Set(), sought: new Set(), listed: new Set() };
const KNOWN = { isKnown: true };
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
  async #measure({ modules, seed, known }) {
    const { settings, files } = this.project;
    const instrumenter = modules.length > 0 ? findInstrumenter(settings) : undefined;
    if (modules.length > 0 && !instrumenter) return { event: "problem", problem: "no-instrumenter", detail: "" };
    const maps = instrumenter ? await this.#serveInstrumented(instrumenter, modules) : {};
    /** @type {Pick<Measurement, "results" | "unhandled">} */
    const { results, unhandled } = { results: [], unhandled: [] };
    const knownFiles = new Set(known);
    lookups.isListening = true;
    for (const project of new Set(files.map((file) => file.project))) {
      if (this.#isStopping) break;
      const own = files.filter((file) => file.project === project);
      const wanted = own.filter((one) => one.sharesModules || !knownFiles.has(JSON.stringify([project, one.file])));
      const purpose = { measures: true, seed };
      const anew = wanted.length > 0 ? await this.workers.runAnew(wanted, purpose) : { ran: [], unhandled: [] };
      const reports = new Map(anew.ran.map(({ file, report }) => [file, report]));
      for (const one of own) {
        results.push({ project, file: one.file, sharesModules: one.sharesModules, ...(reports.get(one) ?? KNOWN) });
      }
      unhandled.push(...anew.unhandled);
    }
    lookups.isListening = false;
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
      sought: [...lookups.sought],
      listed: [...lookups.listed],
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
    if (!file?.workerKind) return { event: "obstacle", obstacle: "its pool, `isolate: false` or its version of vitest" };
    this.#serve(this.project.settings.marked);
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
  async #run({ files: names, only, stays, marks, mutant, seed }) {
    const mutated = mutant && { [mutant.file]: fs.readFileSync(mutant.text, "utf8") };
    this.#serve({ ...(marks && this.project.settings.marked), ...mutated });
    /** @type {import("./protocol.js").RunReport} */
    const report = { end: "passed", test: null, detail: "", ran: 0 };
    const missing = names?.find((name) => !this.#find(name));
    if (missing) Object.assign(report, { end: "not-selected", detail: missing[1] });
    const files = missing ? [] : (names?.flatMap((name) => this.#find(name) ?? []) ?? this.project.files);
    /** @type {{test: string | null, functions: number[]}[] | undefined} */
    let entered = [];
    const purpose = { mutant: mutant ?? undefined, only, seed, stays };
    for await (const { file, report: ran } of this.#runInTurn(files, purpose)) {
      report.ran += ran.ran ?? 0;
      const own = ran.entered?.map(({ test, functions }) => ({ test: idOf(file, test ?? undefined), functions }));
      entered = own && entered?.concat(own);
      if (ran.error || ran.isCrashed) {
        report.end = ran.isFault ? "fault" : ran.isCrashed ? "crashed" : "failed";
        const detail = ran.error?.message ?? "its worker ended";
        Object.assign(report, { test: idOf(file, ran.path), file: file.sharesModules ? undefined : file.file, detail });
        break;
      }
    }
    return { event: "done", report, entered, memory: residentBytes() };
  }

  /**
   * Gives the report of each file, and runs no more than it takes to give the next.
   * @param {TestFile[]} files
   * @param {import("./protocol.js").Purpose} purpose
   */
  async *#runInTurn(files, purpose) {
    for (const file of files) {
      const together = file.sharesModules ? files.filter(({ project }) => project === file.project) : [file];
      if (this.#isStopping || together[0] !== file) continue;
      if (purpose.stays) {
        yield { file, report: await this.workers.runWarm(file, purpose) };
        continue;
      }
      const { ran, unhandled } = await this.workers.runAnew(together, purpose);
      yield* ran;
      if (unhandled.length > 0) yield { file, report: { error: unhandled[0] } };
    }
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
if (settings.measures) {
  const own = [settings.scratch, settings.cache ?? settings.scratch];
  watchLookups(own, (file, how) => void (lookups.isListening && lookups[how].add(file)));
}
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
