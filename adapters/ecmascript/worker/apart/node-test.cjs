// Node requires this before one file of node:test's, and then takes it for the reporter.
"use strict";

const { isMainThread } = require("node:worker_threads");
const { allTasks, indexPath, lineage } = require("../results.cjs");
const { Run, failure, takeOrder } = require("./process.cjs");

const order = isMainThread ? takeOrder() : undefined;
/** The name of each test that has begun, at the number by which its marks know it. @type {string[]} */
const begun = [];
/** When the limit for one test was last set, and the longest time for which it has stood, in seconds. */
const limited = { since: Infinity, longest: 0 };
const run = order && new Run(order, giveMarksToTests);

/** @param {boolean} isInTest Whether the limit for one test holds from now on. */
function limit(isInTest) {
  limited.longest = Math.max(limited.longest, process.uptime() - limited.since);
  limited.since = isInTest ? process.uptime() : Infinity;
  run?.tell({ test: isInTest ? [] : null });
}

/** Results come later than the tests run, so the two are paired by name at the end. */
function giveMarksToTests() {
  const tests = allTasks(run?.root).filter((task) => !task.tasks);
  // The limit also holds for tests that are not counted, such as a `todo` or a parent. So one that is takes their time.
  limit(false);
  const result = tests.find((test) => test.result)?.result;
  if (result) result.duration = Math.max(result.duration ?? 0, 1000 * limited.longest);
  const paths = begun.map((name) => {
    const place = tests.findIndex((test) => test.name === name);
    return place < 0 ? null : indexPath(tests.splice(place, 1)[0]);
  });
  for (const stretch of run?.harness.run.stretches ?? []) stretch.test &&= paths[stretch.test[0]];
}

/** @param {import("../harness.cjs").Harness} harness */
function hearTests(harness) {
  const { afterEach, beforeEach } = require("node:test");
  const [suite, tasks] = [{ tasks: /** @type {object[]} */ ([]) }, new WeakMap()];
  beforeEach((test) => {
    if (tasks.has(test)) return;
    tasks.set(test, (suite.tasks[begun.push(test.name) - 1] = { suite }));
    harness.beginTest(tasks.get(test));
    limit(true);
  });
  afterEach((test) => {
    limit(false);
    if (harness.endTest(tasks.get(test) ?? { suite }) || !run) return;
    // It has only told the mutant by its text.
    run.more.isForgiven = true;
  });
}

/**
 * @param {any} task
 * @param {any} event
 * @param {Run} own
 */
function noteResult(task, { type, data }, own) {
  const { harness, more } = own;
  const error = data.details.error?.cause ?? data.details.error;
  const isLeftOut = lineage(task).some((one) => harness.run.assignment.skip.includes(harness.idOf(one)));
  if (data.details.type === "suite") task.tasks ??= [];
  if (data.skip || data.todo || isLeftOut) task.mode = "skip";
  else if (type === "test:pass") task.result = { state: "pass", duration: data.details.duration_ms };
  else if (data.details.error?.failureType !== "subtestsFailed" && !harness.run.hasReadSource) {
    task.result = failure(error);
    if (!task.tasks) harness.run.failedTest ??= indexPath(task);
    if (!harness.run.assignment.measures) own.endWhenIdle();
  }
  more.isForgiven ||= isLeftOut && type === "test:fail";
}

/** @param {AsyncIterable<any>} events */
async function* report(events) {
  /** The task that has last started at each depth. */
  const open = [run?.root];
  for await (const event of events) {
    const { name, nesting, line } = event.data ?? {};
    if (event.type === "test:start") {
      open[nesting + 1] = { name, suite: open[nesting], location: { line } };
      (open[nesting].tasks ??= []).push(open[nesting + 1]);
    } else if (run && /^test:(pass|fail)$/.test(event.type)) noteResult(open[nesting + 1], event, run);
  }
  run?.harness.run.sealed?.collected(run.root, false, false);
  yield "";
}

module.exports = report;
if (run) queueMicrotask(() => hearTests(run.harness));
