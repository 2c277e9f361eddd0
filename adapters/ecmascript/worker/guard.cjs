// Asks the adapter's guard before something happens. `sdk/src/process/guard.rs` describes the exchange.
"use strict";

// Tests may replace any of these, so they are taken now. Those that call others, as `writeFileSync` does, are avoided.
const { closeSync, constants, existsSync, openSync, unlinkSync, writeSync } = require("node:fs");
const { threadId } = require("node:worker_threads");
const { watch } = require("./sharing.cjs");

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

/**
 * @typedef {object} Ward The code that is guarded.
 * @property {(verb: string) => boolean} isGuarded Whether it is running now, and must ask for that.
 * @property {() => boolean} hasMutant
 * @property {(verb: string) => void} [onShare] Hears that it changes a file, uses a port or starts a process.
 * @property {import("./sharing.cjs").Listeners["onRead"]} [onRead]
 * @property {() => void} [onThread]
 */

/** @type {Ward[]} */
const wards = [];

/**
 * @param {string} scratch
 * @param {string} verb
 */
function check(scratch, verb, file = "", source = "") {
  const running = wards.filter((ward) => ward.isGuarded(verb));
  for (const ward of running) ward.onShare?.(verb);
  if (running.length === 0 || ask(scratch, verb, file, source) || !running.some((ward) => ward.hasMutant())) return;
  throw Object.assign(new Error(`sm does not let this mutant do that: ${verb} ${file}`), { code: "EACCES" });
}

/**
 * Has this process ask before `ward` shares anything, and holds a mutant to the answers.
 * @param {string[]} own Folders whose files nobody else uses. The first is the session's scratch folder.
 * @param {Ward} ward
 */
function protect(own, ward) {
  if (wards.push(ward) > 1) return;
  watch(own, {
    onChange: (verb, file, source) => check(own[0], verb, file, source),
    onRead: (file, how) => wards.forEach(({ onRead }) => onRead?.(file, how)),
    onThread: () => wards.forEach(({ onThread }) => onThread?.()),
    onSocket: () => check(own[0], "port"),
    onProcess: () => check(own[0], "process"),
  });
}

module.exports = { protect };
