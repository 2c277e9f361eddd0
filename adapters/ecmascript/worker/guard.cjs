// Hears what the tests share. Where the kernel does not confine them, it asks the host first.
// `host/sandbox/src/requests.rs` describes the exchange.
"use strict";

// Tests may replace any of these, so they are taken now. Those that call others, as `writeFileSync` does, are avoided.
const { closeSync, constants, openSync, statSync, unlinkSync, writeSync } = require("node:fs");
const { threadId } = require("node:worker_threads");
const { watch } = require("./sharing.cjs");

/** It is empty where the kernel asks in this file's place. */
const FOLDER = process.env.SM_SANDBOX ?? "";
const KERNEL_ASKS = !FOLDER;
const { wait } = Atomics;
const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));
const PAUSE_MILLISECONDS = 0.1;
const asker = `${process.pid}-${threadId}`;
let questions = 0;

/**
 * Blocks until the host has answered, and throws if it may not happen.
 * @param {string} verb
 * @param {string} argument
 */
function ask(verb, argument) {
  const name = `${asker}-${(questions += 1)}`;
  const pipe = openSync(`${FOLDER}/ask`, constants.O_WRONLY | constants.O_NONBLOCK);
  writeSync(pipe, `${name}\0${verb}\0${argument}\0`);
  closeSync(pipe);
  let length;
  while (!(length = statSync(`${FOLDER}/${name}`, { throwIfNoEntry: false })?.size)) {
    wait(NEVER_SET, 0, 0, PAUSE_MILLISECONDS);
  }
  unlinkSync(`${FOLDER}/${name}`);
  if (length === "yes\n".length) return;
  throw Object.assign(new Error(`sm's sandbox does not allow that: ${verb} ${argument}`), { code: "EACCES" });
}

/**
 * @typedef {object} Listener
 * @property {(verb: string, argument: string) => void} [onAct]
 * @property {import("./sharing.cjs").Listeners["onRead"]} [onRead]
 * @property {() => void} [onThread]
 */

/** @type {Listener[]} */
const listeners = [];

/**
 * Tells `listener` what this process does, and holds the process to the host's answers.
 * @param {string[]} own Folders whose files nobody else uses.
 * @param {Listener} [listener] Without one, the process is watched only where the host must be asked.
 */
function protect(own, listener) {
  if ((!listener && !FOLDER) || listeners.push(listener ?? {}) > 1) return;
  watch(own, {
    onAct(verb, argument) {
      listeners.forEach(({ onAct }) => onAct?.(verb, argument));
      if (FOLDER) ask(verb, argument);
    },
    onRead: (file, how) => listeners.forEach(({ onRead }) => onRead?.(file, how)),
    onThread: () => listeners.forEach(({ onThread }) => onThread?.()),
  });
}

module.exports = { KERNEL_ASKS, protect };
