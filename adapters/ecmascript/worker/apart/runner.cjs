// Runs Mocha or node:test as a user would, in a new process each time.
//
// Such projects load their code in many ways, such as through tsx, Babel or rewire. So a served text is written into the
// sandbox's own file, where each of those finds it.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { join } = require("node:path");
const { Notes } = require("../outside/notes.cjs");
const { unchecked } = require("../outside/served.cjs");
const { describeError } = require("../results.cjs");
const { assign, nameFile } = require("../test-files.cjs");

/**
 * @typedef {import("../protocol.js").FileReport} FileReport
 * @typedef {import("../protocol.js").Purpose} Purpose
 * @typedef {import("../protocol.js").TestFile} TestFile
 */

const LOOK_MILLISECONDS = 40;
/** A compiler must neither serve the code from before the mutant, nor refuse the marks for their types. */
const VARIABLES = { BABEL_DISABLE_CACHE: "1", TS_NODE_TRANSPILE_ONLY: "true", NODE_TEST_CONTEXT: undefined };

/** @type {import("../protocol.js").Load} */
async function load(settings, onTest, beforeProject) {
  await beforeProject();
  const runner = new Apart(settings, onTest);
  const isMocha = settings.runner === "mocha";
  for (const absolute of isMocha ? await runner.askMocha() : settings.files) {
    const name = nameFile(settings, "", absolute);
    if (name) runner.files.push({ ...name, spec: undefined, sharesModules: isMocha });
  }
  return runner;
}

class Apart {
  /** @type {TestFile[]} */
  files = [];
  /** @type {string[]} */
  warnings = [];
  isSerial;
  isApart = true;
  /** @type {Map<string, string>} */
  #served = new Map();
  #notes = new Notes("run");
  #isCancelled = false;
  /** Node's arguments for the process in which Mocha runs tests. Its program would start that as a child. @type {string[] | undefined} */
  #mocha;
  #settings;
  #onTest;

  /**
   * @param {import("../protocol.js").Settings} settings
   * @param {import("../protocol.js").OnTest} onTest
   */
  constructor(settings, onTest) {
    this.#settings = settings;
    this.#onTest = onTest;
    this.#notes.isInUse = true;
    this.isSerial = settings.args.includes("--test-concurrency=1");
  }

  /** The test files that Mocha's own settings choose, and those in each wanted place where they choose none. */
  async askMocha() {
    const { tests } = this.#settings;
    if (tests.length === 0) return this.#listWithMocha([]);
    const usual = await this.#listWithMocha([]).catch(() => []);
    const isIn = (/** @type {string} */ place, /** @type {string} */ file) => `${file}/`.startsWith(`${place}/`);
    const missed = tests.filter((place) => !usual.some((file) => isIn(place, file)));
    const more = missed.length > 0 ? await this.#listWithMocha([...tests, "--recursive"]) : [];
    return [...usual, ...more.filter((file) => missed.some((place) => isIn(place, file)))];
  }

  /** @param {string[]} more Arguments. */
  async #listWithMocha(more) {
    const { runnerFolder, major, args, nodeOptions } = this.#settings;
    const program = join(runnerFolder, require(join(runnerFolder, "package.json")).bin.mocha);
    // Mocha takes `--no-watch` for a flag of Node's, and would start Node again without these options.
    const alone = major < 8 ? [] : ["--jobs=1", ...(nodeOptions.length > 0 ? [] : ["--no-watch"])];
    this.#mocha = [...nodeOptions, program, "--require", join(__dirname, "mocha.cjs"), ...args, ...more, "--exit", ...alone];
    const { said, printed } = await this.#start([], undefined);
    if (!said) throw Object.assign(new Error(printed), { problem: "project" });
    this.#mocha = said.command;
    return /** @type {string[]} */ (said.files);
  }

  /**
   * Runs one process to its end.
   * @param {TestFile[]} files
   * @param {Purpose | undefined} purpose With nothing, Mocha only lists its files.
   */
  async #start(files, purpose) {
    const { runnerFolder, nodeOptions, work } = this.#settings;
    const [order, output] = [join(work, "order"), join(work, "output")];
    const assignment = purpose && assign(this.#settings, files[0], purpose);
    fs.writeFileSync(order, JSON.stringify({ assignment, files, notes: this.#notes.file, runnerFolder }));
    const own = join(__dirname, "node-test.cjs");
    const command = this.#mocha ?? ["--require", own, `--test-reporter=${own}`, ...nodeOptions, files[0].absolute];
    const stream = fs.openSync(output, "w");
    const env = { ...process.env, ...VARIABLES, SM_ORDER: order };
    const child = spawn(process.execPath, command, { env, stdio: ["ignore", stream, stream] });
    fs.closeSync(stream);
    /** @type {any} */
    let said;
    const listen = () => {
      for (const line of this.#notes.take().map((text) => JSON.parse(text))) {
        if ("test" in line) this.#onTest(files.find(({ file }) => file === line.file) ?? files[0], line.test);
        else said = line;
      }
    };
    const looking = setInterval(listen, LOOK_MILLISECONDS);
    const passOn = () => child.kill("SIGXCPU");
    process.on("SIGXCPU", passOn);
    const [code] = await once(child, "exit");
    process.off("SIGXCPU", passOn);
    clearInterval(looking);
    listen();
    return { said, code, printed: fs.readFileSync(output, "utf8").slice(-2000).trim() };
  }

  /**
   * @param {TestFile[]} files They run in one process.
   * @param {Purpose} purpose
   */
  async #runTogether(files, purpose) {
    const { said, code, printed } = await this.#start(files, purpose);
    this.#onTest(files[0], undefined);
    /** @type {FileReport & {failedFile?: string}} */
    const report = said ?? { isCrashed: code === null };
    const hasFailed = !said?.isForgiven && code !== 0 && code !== null;
    report.error ??= hasFailed ? describeError(printed.match(/^\w*Error\b.*/m)?.[0] ?? printed) : undefined;
    const holder = (/** @type {string | undefined} */ name) => files.find(({ file }) => file === name) ?? files[0];
    const fileOf = new Map(report.tests?.map((test) => [String(test.path), holder(test.file)]));
    const [first = files[0]] = fileOf.values();
    const failed = report.failedFile ? holder(report.failedFile) : first;
    if (!purpose.measures) return [{ file: failed, report }];
    return files.map((file) => {
      const tests = report.tests?.filter((test) => holder(test.file) === file) ?? [];
      const stretches = report.stretches?.filter(({ test }) => (fileOf.get(String(test)) ?? first) === file);
      const seconds = ((report.seconds ?? 0) * tests.length) / (fileOf.size || 1);
      return { file, report: { ...report, tests, stretches, seconds, error: file === failed ? report.error : undefined } };
    });
  }

  /**
   * @param {TestFile[]} files
   * @param {Purpose} purpose
   */
  async runAnew(files, purpose) {
    const originals = [...this.#served].map(([file, text]) => {
      const original = fs.readFileSync(file);
      fs.writeFileSync(file, unchecked(file, text));
      return /** @type {const} */ ([file, original]);
    });
    const ran = [];
    this.#isCancelled = false;
    // Under Mocha a test is known by its place in the whole suite, so every file is loaded.
    for (const together of files[0].sharesModules ? [this.files] : files.map((file) => [file])) {
      if (!this.#isCancelled) ran.push(...(await this.#runTogether(together, purpose)));
    }
    for (const [file, original] of originals) fs.writeFileSync(file, original);
    return { ran, unhandled: [] };
  }

  /**
   * @param {TestFile} file
   * @param {Purpose} purpose
   */
  async runWarm(file, purpose) {
    return (await this.runAnew([file], purpose)).ran[0].report;
  }

  /**
   * @param {string} file
   * @param {string | undefined} text
   */
  serve(file, text) {
    if (text === undefined) this.#served.delete(file);
    else this.#served.set(file, text);
  }

  filesUsed() {
    return { loaded: [], read: [], sought: [], listed: [] };
  }

  cancel() {
    this.#isCancelled = true;
  }

  async setUp() {}

  async close() {}
}

module.exports = { load };
