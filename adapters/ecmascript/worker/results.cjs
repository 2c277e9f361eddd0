// What became of the tasks of one test file. They have vitest's form, which `jest/tasks.cjs` gives to Jest's too.
"use strict";

const { format, stripVTControlCharacters } = require("node:util");

/**
 * vitest 1 gives a task at the top of a file a suite that is not in the file.
 * @param {any} task
 */
const parentOf = (task) => (task.suite && !task.file?.tasks.includes(task) ? task.suite : task.file);

/**
 * A task is known by its place in the file, since titles repeat.
 * @param {any} task
 * @returns {number[]}
 */
function indexPath(task) {
  const parent = parentOf(task);
  return !parent || parent === task ? [] : [...indexPath(parent), parent.tasks.indexOf(task)];
}

/**
 * @param {any} task
 * @returns {any[]} The task, and those around it up to the file.
 */
function lineage(task) {
  const parent = parentOf(task);
  return !parent || parent === task ? [task] : [task, ...lineage(parent)];
}

/**
 * @param {any} task
 * @returns {any[]}
 */
function allTasks(task) {
  return [task, ...(task.tasks ?? []).flatMap(allTasks)];
}

/** `String` would refuse the objects with no prototype that vitest makes of a failure's values. */
const clean = (/** @type {unknown} */ value) => stripVTControlCharacters(format("%s", value ?? "")).slice(0, 2000);

/** @param {any} error As vitest has serialised it. */
function describeError(error) {
  const value = (/** @type {unknown} */ text) =>
    text === "undefined" && error.actual === error.expected ? "" : clean(text);
  return {
    message: clean([error?.name, error?.message ?? error].filter(Boolean).map(clean).join(": ")),
    expected: value(error?.expected),
    actual: value(error?.actual),
    stack: clean(error?.stack),
  };
}

/**
 * The first error in a file: of a test, a hook or an import.
 * @param {any} file
 */
function firstError(file) {
  const failed = allTasks(file).find((task) => task.result?.state === "fail" && task.result.errors?.length);
  return failed
    ? describeError(failed.result.errors[0])
    : file.result?.state === "fail"
      ? describeError("it failed")
      : undefined;
}

/**
 * Each test of a file. One whose hook failed has failed.
 * @param {any} file
 * @param {(test: any, status: string) => boolean} wasKeptFromRunning
 * @returns {import("./protocol.js").TestResult[]}
 */
function describeTests(file, wasKeptFromRunning) {
  return allTasks(file)
    .filter((task) => !task.tasks)
    .map((test) => {
      const failed = lineage(test).find((task) => task.result?.state === "fail" && task.result.errors?.length);
      const status = failed ? "failed" : test.result?.state === "pass" ? "passed" : "skipped";
      return {
        path: indexPath(test),
        titles: lineage(test)
          .slice(0, -1)
          .map((task) => task.name)
          .toReversed(),
        status,
        isKeptFromRunning: wasKeptFromRunning(test, status),
        error: failed && describeError(failed.result.errors[0]),
        seconds: (test.result?.duration ?? 0) / 1000,
        file: test.fileName,
        line: test.location?.line,
        tags: test.tags ?? [],
      };
    });
}

module.exports = { allTasks, describeError, describeTests, firstError, indexPath, lineage };
