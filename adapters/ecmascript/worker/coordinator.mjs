// Does the adapter's assignments, with any runner.
import fs from "node:fs";
import { findInstrumenter } from "./compat/instrumenters.mjs";
import { instrument } from "./instrument.mjs";
import { residentBytes } from "./memory.cjs";
import { serve } from "./outside/served.cjs";
import { describeError } from "./results.cjs";
import { SetUp } from "./set-up.mjs";

/**
 * @typedef {import("./protocol.js").Measurement} Measurement
 * @typedef {import("./protocol.js").TestFile} TestFile
 * @typedef {import("./protocol.js").ToAdapter} ToAdapter
 */

const KNOWN = { isKnown: true };
const sortKey = (/** @type {TestFile} */ file) => `${file.project}\0${file.file}`;

/**
 * @param {TestFile} file
 * @param {number[] | null | undefined} path
 */
export const idOf = (file, path) => (path ? JSON.stringify([file.project, file.file, path]) : null);

export class Coordinator {
  #runner;
  #settings;
  #files;
  /** @type {string[]} */
  #served = [];
  #isStopping = false;
  #isMeasuring = false;
  #setUp;
  #keepFiles;

  /**
   * @param {import("./protocol.js").Runner} runner
   * @param {import("./protocol.js").Settings} settings
   * @param {() => Promise<unknown>} keepFiles Has each later run find the sandbox's files as they are now.
   */
  constructor(runner, settings, keepFiles) {
    this.#keepFiles = keepFiles;
    this.#runner = runner;
    this.#settings = settings;
    this.#setUp = new SetUp(runner, settings);
    this.#files = runner.isOrdered ? runner.files : runner.files.toSorted((one, other) => (sortKey(one) < sortKey(other) ? -1 : 1));
    for (const [file, text] of Object.entries(settings.candidates)) runner.serve(file, text);
  }

  /**
   * @param {import("./protocol.js").Assignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  work(assignment) {
    [this.#isStopping, this.#isMeasuring] = [false, assignment.assignment === "measure"];
    if (assignment.assignment === "measure") return this.#measure(assignment);
    if (assignment.assignment === "set-up") return this.#listSetUp();
    return assignment.assignment === "run" ? this.#run(assignment) : this.#findObstacle(assignment);
  }

  /** The tests stop by themselves. This only keeps more files from starting. */
  stop() {
    this.#isStopping = true;
    if (this.#isMeasuring) this.#runner.cancel();
  }

  /**
   * Serves texts in place of whatever was served for the assignment before.
   * @param {Record<string, string>} texts For the runner, and for Node's own loaders.
   */
  #serve(texts) {
    for (const file of this.#served) if (!(file in texts)) this.#runner.serve(file, undefined);
    for (const [file, text] of Object.entries(texts)) this.#runner.serve(file, text);
    this.#served = Object.keys(texts);
    if (!this.#runner.isApart) serve(texts);
  }

  /** Runs the global teardown, on the real code unless that is loaded already. */
  close() {
    this.#serve({});
    return this.#setUp.tearDown();
  }

  /** @param {import("./protocol.js").FileName} name */
  #find([project, name]) {
    return this.#files.find((file) => file.project === project && file.file === name);
  }

  /**
   * @param {import("./protocol.js").MeasureAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #measure({ modules, seed, known }) {
    const instrumenter = modules.length > 0 ? findInstrumenter(this.#settings) : undefined;
    if (modules.length > 0 && !instrumenter) return { event: "problem", problem: "no-instrumenter", detail: "" };
    const { maps, texts } = instrumenter ? await this.#instrument(instrumenter, modules) : { maps: [], texts: {} };
    this.#serve(texts);
    if (!this.#setUp.hasBegun) await this.#setUp.run().then(this.#keepFiles);
    const before = this.#setUp.take();
    /** @type {Pick<Measurement, "results" | "unhandled">} */
    const { results, unhandled } = { results: [], unhandled: [] };
    const knownFiles = new Set(known);
    for (const project of new Set(this.#files.map((file) => file.project))) {
      if (this.#isStopping) break;
      const own = this.#files.filter((file) => file.project === project);
      const wanted = own.filter((one) => one.sharesModules || !knownFiles.has(JSON.stringify([project, one.file])));
      const purpose = { measures: true, seed };
      const anew = wanted.length > 0 ? await this.#runner.runAnew(wanted, purpose) : { ran: [], unhandled: [] };
      const reports = new Map(anew.ran.map(({ file, report }) => [file, report]));
      for (const one of own) {
        results.push({ project, file: one.file, sharesModules: one.sharesModules, ...(reports.get(one) ?? KNOWN) });
      }
      unhandled.push(...anew.unhandled);
    }
    const [used, after] = [this.#runner.filesUsed(), this.#setUp.take()];
    return {
      event: "measured",
      ...used,
      loaded: [...used.loaded, ...before.loaded, ...after.loaded],
      maps,
      results,
      unhandled,
      atLoad: [...before.marks, ...after.marks],
      unseen: this.#runner.unseen,
      tools: [`node@${process.versions.node}`, ...(instrumenter ? [instrumenter.tool] : [])],
      memory: residentBytes(),
    };
  }

  /**
   * @param {import("./compat/instrumenters.mjs").Instrumenter} instrumenter
   * @param {import("./protocol.js").ModuleText[]} modules
   */
  async #instrument(instrumenter, modules) {
    /** @type {{maps: Measurement["maps"], texts: Record<string, string>}} */
    const { maps, texts } = { maps: [], texts: {} };
    for (const [number, module] of modules.entries()) {
      try {
        const { code, ...map } = await instrument(instrumenter, module, number, this.#settings.cache);
        [texts[module.file], maps[number]] = [code, map];
      } catch (error) {
        maps[number] = { unreadable: describeError(error).message.split("\n")[0].replace(`${module.file}: `, "") };
      }
    }
    return { maps, texts };
  }

  /**
   * What keeps a file from a worker that stays: it must pass twice over, and leave nothing that cannot be put back.
   * @param {import("./protocol.js").ObstacleAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #findObstacle(assignment) {
    const file = this.#find(assignment.file);
    if (!file?.workerKind)
      return { event: "obstacle", obstacle: "its pool, `isolate: false` or its version of vitest" };
    await this.#setUpOnRealCode();
    this.#serve({});
    for (let round = 0; round < 2 && !this.#isStopping; round += 1) {
      const report = await this.#runner.runWarm(file, { seed: "any" });
      const obstacle = report.isCrashed ? "a crash" : (report.error?.message ?? report.residue);
      if (obstacle) return { event: "obstacle", obstacle };
    }
    return { event: "obstacle", obstacle: null };
  }

  /** @returns {Promise<ToAdapter>} */
  async #listSetUp() {
    await this.#setUpOnRealCode();
    const { loaded, read } = this.#runner.filesUsed();
    return { event: "set-up", loaded: [...loaded, ...read, ...this.#setUp.take().loaded] };
  }

  async #setUpOnRealCode() {
    if (this.#setUp.hasBegun) return;
    this.#serve({});
    await this.#setUp.run().then(this.#keepFiles);
  }

  /**
   * @param {import("./protocol.js").RunAssignment} assignment
   * @returns {Promise<ToAdapter>}
   */
  async #run({ files: names, only, stays, mutant, isInSetUp, seed }) {
    /** @type {import("./protocol.js").RunReport} */
    const report = { end: "passed", test: null, detail: "", ran: 0, turns: 0 };
    if (!isInSetUp) await this.#setUpOnRealCode();
    this.#serve(mutant ? { [mutant.file]: fs.readFileSync(mutant.text, "utf8") } : {});
    try {
      if (isInSetUp) await this.#setUp.run();
    } catch (error) {
      const detail = `the global set-up failed: ${describeError(error).message}`;
      return { event: "done", report: { ...report, end: "failed", detail }, memory: residentBytes(), isWorn: true };
    }
    const missing = names?.find((name) => !this.#find(name));
    if (missing) Object.assign(report, { end: "not-selected", detail: missing[1] });
    const files = missing ? [] : (names?.flatMap((name) => this.#find(name) ?? []) ?? this.#files);
    const purpose = { mutant: mutant ?? undefined, only, seed, stays };
    for await (const { file, report: ran } of this.#runInTurn(files, purpose)) {
      report.ran += ran.ran ?? 0;
      report.turns = Math.max(report.turns, ran.turns ?? 0);
      if (ran.error || ran.isCrashed) {
        report.end = ran.isFault ? "fault" : ran.isCrashed ? "crashed" : "failed";
        const detail = ran.error?.message ?? "its worker ended";
        Object.assign(report, { test: idOf(file, ran.path), detail, turns: ran.turns ?? 0 });
        break;
      }
    }
    if (isInSetUp) await this.#setUp.tearDown().catch(() => {});
    return { event: "done", report, memory: residentBytes(), isWorn: this.#runner.isWorn ?? false };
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
        yield { file, report: await this.#runner.runWarm(file, purpose) };
        continue;
      }
      const { ran, unhandled } = await this.#runner.runAnew(together, purpose);
      yield* ran;
      if (unhandled.length > 0) yield { file, report: { error: unhandled[0] } };
    }
  }
}
