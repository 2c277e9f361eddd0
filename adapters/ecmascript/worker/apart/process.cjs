// What the process that runs Mocha's or node:test's files does under either. `runner.cjs` has started it.
"use strict";

const { readFileSync } = require("node:fs");
const { inspect } = require("node:util");
const { Harness } = require("../harness.cjs");
const { append } = require("../outside/notes.cjs");
const { firstError } = require("../results.cjs");

// Tests may replace these.
const { stringify } = JSON;
const { exit } = process;
const { setTimeout } = require("node:timers");

/** How long the hooks get to tear down, once the run is told to stop. */
const TEARDOWN_MILLISECONDS = 2000;
const IDLE_MILLISECONDS = 500;

/**
 * @typedef {object} Order
 * @property {import("../protocol.js").FileAssignment} assignment
 * @property {import("../protocol.js").TestFile[]} files
 * @property {string} notes
 * @property {string} runnerFolder
 */

/** @returns {Order | undefined} Nothing in a process or a thread that a test has started. */
function takeOrder() {
  const file = process.env.SM_ORDER;
  delete process.env.SM_ORDER;
  return file ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

/**
 * The result of a task that has thrown.
 * @param {any} thrown
 */
function failure(thrown) {
  const [expected, actual] = ["expected", "actual"].map((side) => (side in Object(thrown) ? inspect(thrown[side]) : ""));
  const error = { name: thrown?.name, message: thrown?.message ?? thrown, stack: thrown?.stack, expected, actual };
  return { state: "fail", errors: [error] };
}

class Run {
  /** Its tests, in the form that `results.cjs` reads. @type {any} */
  root = { tasks: [] };
  /** What else the report says. @type {{failedFile?: string, isForgiven?: boolean}} */
  more = {};
  #notes;

  /**
   * @param {Order} order
   * @param {() => void} beforeReport
   */
  constructor({ assignment, notes }, beforeReport = () => {}) {
    this.#notes = notes;
    this.harness = new Harness({ ...assignment, isApart: true });
    this.harness.prepare(globalThis);
    this.harness.beginFile(assignment);
    process.on("SIGXCPU", () => setTimeout(() => exit(1), TEARDOWN_MILLISECONDS).unref());
    process.on("exit", () => {
      beforeReport();
      const report = this.harness.endFile(this.root);
      this.harness.release();
      this.tell({ ...report, ...this.more, error: firstError(this.root) });
    });
  }

  /** A test that has failed may leave a server open. This ends the process once it waits for nothing else. */
  endWhenIdle() {
    const isIdle = () => process.getActiveResourcesInfo().every((kind) => kind === "TCPServerWrap");
    const timer = setTimeout(() => (isIdle() ? exit(1) : timer.refresh()), IDLE_MILLISECONDS).unref();
  }

  /** @param {object} message */
  tell(message) {
    this.harness.aside(() => append(this.#notes, stringify(message)));
  }
}

module.exports = { Run, failure, takeOrder };
