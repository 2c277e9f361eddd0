// A file of lines, by which other threads and processes tell a test's process of the marks that they hear.
"use strict";

const { closeSync, fstatSync, openSync, readSync, writeSync } = require("node:fs");
const { threadId } = require("node:worker_threads");
const { SCRATCH } = require("./served.cjs");

/** A line that begins with this holds the path of a module that was loaded, and no mark. */
const LOADED = "@";

/**
 * @param {string} file
 * @param {string} line
 */
function append(file, line) {
  try {
    const descriptor = openSync(file, "a");
    writeSync(descriptor, `${line}\n`);
    closeSync(descriptor);
  } catch {
    // This process has outlived the session, and nobody listens.
  }
}

class Notes {
  /** Whether anyone has been told of the file. */
  isInUse = false;
  #taken = 0;

  /** @param {string} purpose */
  constructor(purpose) {
    this.file = `${SCRATCH}/notes-${purpose}-${process.pid}-${threadId}`;
  }

  /** The lines that have come since the last call. */
  take() {
    if (!this.isInUse) return [];
    const descriptor = openSync(this.file, "a+");
    const bytes = Buffer.alloc(fstatSync(descriptor).size - this.#taken);
    readSync(descriptor, bytes, 0, bytes.length, this.#taken);
    closeSync(descriptor);
    const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    this.#taken += whole.length;
    return whole.toString().split("\n").slice(0, -1);
  }
}

module.exports = { LOADED, Notes, append };
