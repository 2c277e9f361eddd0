// Mocha requires this before any file of the project's. It chooses the files, and follows the run as its reporter.
"use strict";

const { append } = require("../outside/notes.cjs");
const { indexPath } = require("../results.cjs");
const { Run, failure, takeOrder } = require("./process.cjs");

/** The line on which each test is declared. @type {WeakMap<object, number>} */
const lines = new WeakMap();

/**
 * Gives each of Mocha's suites and tests a task.
 * @param {any} suite
 * @param {any} parent
 * @param {Map<any, any>} tasks
 * @param {Map<string, string>} names The name of each test file, by its absolute path.
 */
function adopt(suite, parent, tasks, names) {
  tasks.set(suite, parent);
  parent.tasks = [...suite.tests, ...suite.suites].map((own) => {
    const [location, mode] = [lines.has(own) ? { line: lines.get(own) } : undefined, own.pending ? "skip" : "run"];
    const task = { name: String(own.title), suite: parent, mode, location, fileName: names.get(own.file) };
    tasks.set(own, task);
    if (own.tests) adopt(own, task, tasks, names);
    return task;
  });
}

/**
 * Mocha would run the hooks of a suite whose tests are all left out.
 * @param {any} suite
 * @returns {boolean} Whether a test is left in it.
 */
function dropIdleSuites(suite) {
  suite.suites = suite.suites.filter(dropIdleSuites);
  return suite.suites.length > 0 || suite.tests.some((/** @type {any} */ test) => !test.pending);
}

/**
 * @param {any} runner
 * @param {Run} run
 * @param {import("./process.cjs").Order} order
 */
function follow(runner, run, { files, assignment }) {
  const [{ harness }, tasks] = [run, new Map()];
  adopt(runner.suite, run.root, tasks, new Map(files.map(({ absolute, file }) => [absolute, file])));
  harness.run.sealed?.collected(run.root, false, false);
  const enter = (/** @type {any} */ task) => (assignment.file = task.fileName ?? files[0].file);
  runner.suite.eachTest((/** @type {any} */ test) => {
    enter(tasks.get(test));
    test.pending ||= harness.leavesOut(tasks.get(test));
  });
  if (assignment.only) dropIdleSuites(runner.suite);
  /** A test that is tried again is a copy of the first. */
  const taskOf = (/** @type {any} */ test) => tasks.get(test?.retriedTest?.() ?? test);
  runner.on("test", (/** @type {any} */ test) => {
    if (!taskOf(test)) return;
    run.tell({ file: enter(taskOf(test)), test: harness.beginTest(taskOf(test)) });
    harness.stopping.failBody = (error) => test.callback?.(error);
  });
  runner.on("pass", (/** @type {any} */ test) => {
    if (taskOf(test)) taskOf(test).result ??= { state: "pass", duration: test.duration };
  });
  runner.on("pending", (/** @type {any} */ test) => harness.run.sealed?.noteSkip(taskOf(test), String(test.fn)));
  runner.on("fail", (/** @type {any} */ failed, /** @type {any} */ thrown) => {
    const task = taskOf(failed) ?? taskOf(failed.ctx?.currentTest) ?? tasks.get(failed.parent) ?? run.root;
    if (harness.run.hasReadSource) return void (run.more.isForgiven = true);
    task.result = failure(thrown);
    if (!task.tasks && !harness.run.failedTest) [harness.run.failedTest, run.more.failedFile] = [indexPath(task), enter(task)];
    if (!assignment.measures || harness.stopping.isAsked()) runner.abort();
  });
  runner.on("test end", (/** @type {any} */ test) => {
    harness.stopping.failBody = undefined;
    if (taskOf(test) && !test.pending) harness.endTest(taskOf(test));
  });
}

/** @param {import("./process.cjs").Order} order */
function start(order) {
  const exported = require(order.runnerFolder);
  const { prototype, Suite } = exported.default ?? exported;
  const loading = prototype.loadFilesAsync ? "loadFilesAsync" : "loadFiles";
  const [load, { addTest }] = [prototype[loading], Suite.prototype];
  const run = order.assignment && new Run(order);
  /** @this {any} */
  prototype[loading] = function (/** @type {unknown[]} */ ...options) {
    // Those that `--file` names come first, and set the others up.
    const first = this.files.slice(0, this.options.file?.length ?? 0);
    if (!run) {
      const command = [...process.execArgv, ...process.argv.slice(1)];
      append(order.notes, JSON.stringify({ files: this.files.slice(first.length), command }));
      process.exit(0);
    }
    const wanted = new Set([...first, ...order.files.map(({ absolute }) => absolute)]);
    this.files = this.files.filter((/** @type {string} */ file) => wanted.has(file));
    this.bail(false).reporter(function (/** @type {any} */ runner) {
      follow(runner, run, order);
    });
    return load.apply(this, options);
  };
  if (!order.assignment?.measures) return;
  Suite.prototype.addTest = function (/** @type {any} */ test) {
    lines.set(test, Number(new Error().stack?.split(`${test.file}:`)[1]?.split(":")[0]) || 0);
    return addTest.call(this, test);
  };
}

const order = takeOrder();
if (order) start(order);
