// Follows jest-circus through one test file, and gives its tests the form that `results.cjs` reads.
"use strict";

const { readFileSync } = require("node:fs");
const { inspect } = require("node:util");
const { describeError, firstError, indexPath, lineage } = require("../results.cjs");

const RETRY_TIMES = Symbol.for("RETRY_TIMES");
/** A test file that holds none of these skips no test by itself. */
const SKIPS = /\.(skip|todo|only)\b|\b[fx](describe|it|test)\b/;

/**
 * The error of a failure, with the values of an assertion where Jest has kept them.
 * @param {any} failure An error, or one together with the place of its test.
 */
function errorOf(failure) {
  const [thrown, place] = [failure].flat();
  const { expected, actual } = thrown?.matcherResult ?? {};
  const show = (/** @type {unknown} */ value) => (thrown?.matcherResult ? inspect(value) : "");
  const message = String(thrown?.message ?? thrown ?? place?.message);
  return {
    name: thrown?.name,
    message,
    stack: thrown?.stack ?? place?.stack,
    expected: show(expected),
    actual: show(actual),
  };
}

class Tasks {
  /** @type {any} */
  file = { tasks: [] };
  /** The task of each of circus's blocks and tests. @type {Map<any, any>} */
  #tasks = new Map();
  /** @type {any} */
  #expect;
  #harness;
  #realm;
  #onTest;
  #config;

  /**
   * @param {import("../harness.cjs").Harness} harness
   * @param {any} realm The tests' global object.
   * @param {{testNamePattern?: string, hasSetUpFiles: boolean}} config
   * @param {(path: number[]) => void} onTest
   */
  constructor(harness, realm, config, onTest) {
    this.#harness = harness;
    this.#realm = realm;
    this.#config = config;
    this.#onTest = onTest;
  }

  /**
   * @param {any} event
   * @param {any} state
   */
  handle(event, state) {
    const { name, test } = event;
    const task = this.#tasks.get(test);
    if (name === "setup") this.#expect = event.runtimeGlobals.expect;
    else if (name === "run_start") this.#collect(state);
    else if (name === "run_describe_start" && this.#isOver()) event.describeBlock.mode = "skip";
    else if (name === "run_finish") this.#finish(state);
    else if (!task) return;
    else if (name === "test_start") this.#start(test, task);
    else if (name === "test_fn_start") this.#guardBody(test);
    else if (name === "test_fn_failure") this.#harness.run.sealed?.noteBody(task, false);
    else if (name === "test_fn_success") this.#harness.run.sealed?.noteBody(task, true);
    else if (name === "test_done") this.#end(test, task, state);
    if (name === "test_fn_failure" || name === "test_fn_success") this.#harness.stopping.failBody = undefined;
  }

  #isOver() {
    const { failedTest, assignment } = this.#harness.run;
    return Boolean(failedTest && !assignment.measures) || this.#harness.stopping.isAsked();
  }

  /** @param {any} state */
  #collect(state) {
    const { assignment, sealed } = this.#harness.run;
    const lineIn = (/** @type {string} */ stack) => Number(stack.split(`${assignment.absolute}:`)[1]?.split(":")[0]);
    const adopt = (/** @type {any} */ block, /** @type {any} */ suite) => {
      suite.tasks = block.children.map((/** @type {any} */ child) => {
        const isUnfocused = child.type === "test" && state.hasFocusedTests && child.mode === undefined;
        const mode = child.mode === "skip" || child.mode === "todo" || isUnfocused ? "skip" : "run";
        const line = assignment.measures && child.type === "test" && lineIn(String(child.asyncError?.stack));
        const location = line ? { line } : undefined;
        const task = {
          name: String(child.name),
          mode,
          suite,
          block,
          location,
          fails: child.failing,
          concurrent: child.concurrent,
        };
        this.#tasks.set(child, task);
        if (child.children) adopt(child, task);
        return task;
      });
    };
    adopt(state.rootDescribeBlock, this.file);
    const { snapshotState } = this.#expect.getState();
    snapshotState.save = () => ({ deleted: false, saved: false });
    const skipsNone = () => !SKIPS.test(readFileSync(assignment.absolute, "utf8"));
    sealed?.collected(this.file, Boolean(this.#config.testNamePattern) || skipsNone(), this.#config.hasSetUpFiles);
  }

  /**
   * @param {any} test
   * @param {any} task
   */
  #start(test, task) {
    if (this.#harness.leavesOut(task)) test.mode = "skip";
    else if ([test, ...lineage(task)].every(({ mode }) => mode !== "skip")) this.#onTest(this.#harness.beginTest(task));
  }

  /**
   * Without this, a test that waits is killed when it is stopped, and its teardown does not run.
   * @param {any} test
   */
  #guardBody(test) {
    const { stopping } = this.#harness;
    test.fn = new Proxy(test.fn, {
      apply(body, self, args) {
        const takesDone = body.length > 0;
        stopping.failBody = takesDone ? args[0] : () => {};
        const result = Reflect.apply(body, self, args);
        if (takesDone || typeof result?.then !== "function") return result;
        return new Promise((resolve, reject) => {
          stopping.failBody = reject;
          result.then(resolve, reject);
        });
      },
    });
  }

  /**
   * @param {any} test
   * @param {any} task
   * @param {any} state
   */
  #end(test, task, state) {
    if (!this.#harness.endTest(task)) test.errors.length = 0;
    task.result = { state: "pass", duration: test.duration };
    const mayBeRetried =
      this.#realm[RETRY_TIMES] || lineage(task).some(({ block }) => block && state.describeRetryOptions?.get(block));
    if (test.errors.length > 0 && !mayBeRetried) this.#harness.run.failedTest ??= indexPath(task);
  }

  /** @param {any} state */
  #finish(state) {
    for (const [{ errors }, task] of this.#tasks) {
      // A `beforeAll` that fails gives its error to tests that are skipped too.
      if (!errors?.length || !task.result) continue;
      task.result = { ...task.result, state: "fail", errors: errors.map(errorOf) };
      this.#harness.run.failedTest ??= indexPath(task);
    }
    if (state.unhandledErrors.length > 0)
      this.file.result = { state: "fail", errors: state.unhandledErrors.map(errorOf) };
  }

  /**
   * Why the file failed, if Jest says that it did.
   * @param {any} result Jest's own.
   */
  error(result) {
    const hasFailed = result.numFailingTests > 0 || result.testExecError;
    const cause = () => describeError(result.testExecError?.stack ?? result.failureMessage);
    return hasFailed ? (firstError(this.file) ?? cause()) : undefined;
  }
}

module.exports = { Tasks };
