// Asks the adapter's guard before something happens. `sdk/src/process/guard.rs` describes the exchange.
"use strict";

// Tests may replace any of these, so they are taken now. Those that call others, as `writeFileSync` does, are avoided.
const { closeSync, constants, existsSync, openSync, unlinkSync, writeSync } = require("node:fs");
const { threadId } = require("node:worker_threads");

const { wait } = Atomics;
const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));
const PAUSE_MILLISECONDS = 0.2;
const asker = `${process.pid}-${threadId}`;
let questions = 0;

/**
 * @param {string} file
 * @param {number} flags
 * @param {string} text
 */
function write(file, flags, text) {
  const descriptor = openSync(file, constants.O_WRONLY | flags, 0o600);
  try {
    writeSync(descriptor, text);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Blocks until the guard has answered, and says whether it may happen.
 * @param {string} scratch
 * @param {string} verb
 */
function ask(scratch, verb, path = "", source = "") {
  const name = `${asker}-${(questions += 1)}`;
  const question = `${scratch}/guard/${name}`;
  try {
    write(question, constants.O_CREAT, `${verb}\0${path}\0${source}\0`);
    write(`${scratch}/guard/bell`, constants.O_NONBLOCK, `${name}\n`);
    while (existsSync(question)) wait(NEVER_SET, 0, 0, PAUSE_MILLISECONDS);
    // If the answer is no, this file is not there, and removing it throws.
    unlinkSync(`${question}.yes`);
    return true;
  } catch {
    return false;
  }
}

module.exports = { ask };
