// The coordinator: one vitest, which takes jobs from the adapter over standard input.
import fs from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { findInstrumenter, instrument } from "./instrument.mjs";
import { Lines } from "./lines.cjs";
import { Project } from "./project.mjs";
import { describeError } from "./results.cjs";
import { Workers } from "./workers.mjs";

/**
 * @typedef {import("./project.mjs").TestFile} TestFile
 * @typedef {Record<string, any>} Message
 */

const adapter = new Lines(new Socket({ fd: 0, readable: true, writable: true }));
// Standard input is the channel, so nothing else may open it.
Object.defineProperty(process, "stdin", { value: Readable.from([]) });
const idOf = (/** @type {TestFile} */ file, /** @type {number[] | undefined} */ path) =>
  path ? JSON.stringify([file.project, file.file, path]) : null;

/** Passes on the questions that workers leave as files. The adapter answers by removing them. */
function relayQuestions(/** @type {string} */ scratch) {
  for (const event of ["keep", "refuse"]) {
    const folder = join(scratch, event);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder);
    fs.watch(folder, async (_, name) => {
      const question = join(folder, name ?? "");
      const text = await fs.promises.readFile(question, "utf8").catch(() => "");
      if (text.endsWith("\0")) void adapter.send({ event, question, file: text.slice(0, -1) });
    });
  }
}

class Coordinator {
  /** @type {string[]} */
  #served = [];

  /** @param {Project} project */
  constructor(project) {
    this.project = project;
    this.workers = new Workers(project, (file, path) => void adapter.send({ event: "test", id: idOf(file, path) }));
  }

  /** @param {Record<string, string>} texts What to serve, in place of whatever was served for the job before. */
  #serve(texts) {
    for (const file of this.#served) if (!(file in texts)) this.project.serve(file, undefined);
    for (const [file, text] of Object.entries(texts)) this.project.serve(file, text);
    this.#served = Object.keys(texts);
  }

  /** @param {Message} job */
  async measure({ modules }) {
    const { settings, files, vitest } = this.project;
    const instrumenter = modules.length > 0 ? findInstrumenter(settings) : undefined;
    if (modules.length > 0 && !instrumenter) return { event: "problem", problem: "instrumenter" };
    /** @type {Record<string, any>} */
    const maps = {};
    /** @type {Record<string, string>} */
    const texts = {};
    for (const module of instrumenter ? modules : []) {
      try {
        const { code, ...map } = await instrument(/** @type {any} */ (instrumenter), module, settings.cache);
        [texts[module.file], maps[module.file]] = [code, map];
      } catch (error) {
        maps[module.file] = { unreadable: describeError(error).message.split("\n")[0].replace(`${module.file}: `, "") };
      }
    }
    this.#serve(texts);
    const [results, unhandled] = [/** @type {Message[]} */ ([]), /** @type {Message[]} */ ([])];
    for (const project of new Set(files.map((file) => file.project))) {
      const own = files.filter((file) => file.project === project);
      const ran = await this.workers.runAnew(own, { measures: true });
      results.push(...own.map(({ file }, index) => ({ project, file, ...ran.reports[index] })));
      unhandled.push(...ran.unhandled);
    }
    // Global set-up runs in this process, before any test.
    const ranHere = Object.entries(Reflect.get(globalThis, "__sm_coverage__") ?? {});
    const counted = (/** @type {Record<string, number>} */ counters) =>
      Object.keys(counters)
        .filter((key) => counters[key])
        .map(Number);
    const atLoad = Object.fromEntries(ranHere.map(([file, { s, f }]) => [file, { s: counted(s), f: counted(f) }]));
    const configs = [vitest.config, ...vitest.projects.map((/** @type {any} */ project) => project.config)];
    const isSerial = configs.some(
      (config) => config.fileParallelism === false || [config.globalSetup ?? []].flat().length > 0,
    );
    const tools = [`node@${process.versions.node}`, instrumenter?.tool].filter(Boolean);
    return {
      event: "measured",
      maps,
      results,
      unhandled,
      atLoad,
      isSerial,
      tools,
      read: this.project.filesRead(),
      memory: process.memoryUsage.rss(),
    };
  }

  /**
   * What keeps a file from a worker that stays: it must do the same twice over, and leave nothing behind.
   * @param {Message} job
   */
  async vet({ file: [project, name] }) {
    const file = this.#find(project, name);
    this.#serve({});
    const counts = new Set();
    for (let round = 0; round < 2; round += 1) {
      if (!file?.habitat) return { event: "vetted", obstacle: "its pool or its version of vitest" };
      const report = await this.workers.runWarm(file, {});
      const obstacle = report.isCrashed ? "a crash" : (report.error?.message ?? report.residue);
      if (obstacle) return { event: "vetted", obstacle };
      counts.add(report.ran);
    }
    return { event: "vetted", obstacle: counts.size === 1 ? null : "a changing number of tests" };
  }

  /**
   * @param {string} project
   * @param {string} name
   */
  #find(project, name) {
    return this.project.files.find((file) => file.project === project && file.file === name);
  }

  /** @param {Message} job */
  async run({ files, stays, mutant, may_write, may_start_processes }) {
    this.#serve(mutant ? { [mutant.file]: fs.readFileSync(mutant.text, "utf8") } : {});
    const job = { mutant: mutant ?? undefined, may_write, may_start_processes };
    /** @type {(TestFile | undefined)[]} */
    const wanted =
      files?.map((/** @type {[string, string]} */ [project, name]) => this.#find(project, name)) ?? this.project.files;
    const report = { end: "passed", test: /** @type {string | null} */ (null), detail: "", ran: 0, loaded: false };
    /** @type {string[] | undefined} */
    let evaluated = stays ? [] : undefined;
    for (const [index, file] of wanted.entries()) {
      if (!file) return { event: "done", report: { end: "not-selected", detail: files[index][1] } };
      const anew = stays ? undefined : await this.workers.runAnew([file], job);
      const visit = anew?.reports[0] ?? (await this.workers.runWarm(file, job));
      const error = visit.error ?? anew?.unhandled[0];
      report.ran += visit.ran ?? 0;
      report.loaded ||= visit.loaded ?? false;
      // `vi.resetModules` makes vitest forget what was loaded.
      const isKnown = visit.evaluated && !fs.readFileSync(file.absolute, "utf8").includes("resetModules");
      evaluated = isKnown ? evaluated?.concat(visit.evaluated) : undefined;
      if (error || visit.isCrashed) {
        const end = visit.isFault ? "fault" : visit.isCrashed ? "crashed" : "failed";
        Object.assign(report, { end, test: idOf(file, visit.path), detail: error?.message ?? "its worker ended" });
        break;
      }
    }
    return { event: "done", report, evaluated, memory: process.memoryUsage.rss() };
  }
}

const settings = /** @type {import("./project.mjs").Settings} */ (await adapter.receive());
try {
  relayQuestions(settings.scratch);
  const coordinator = new Coordinator(await Project.load(settings));
  await adapter.send({ event: "ready" });
  for (let job; (job = await adapter.receive());) {
    await adapter.send(await coordinator[/** @type {"measure" | "vet" | "run"} */ (job.job)](job));
  }
  // This runs the project's global teardown.
  await coordinator.workers.dismiss();
  await coordinator.project.vitest.close();
} catch (error) {
  await adapter.send({
    event: "problem",
    problem: Reflect.get(Object(error), "problem") ?? "start",
    detail: describeError(error).message,
  });
}
process.exit(0);
