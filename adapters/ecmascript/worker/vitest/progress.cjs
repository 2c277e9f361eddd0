// Which test a worker has reached. The worker writes that to a file, and the coordinator looks now and then: a message
// for each test would cost more than most tests do.
"use strict";

const { closeSync, openSync, readSync, rmSync, writeSync } = require("node:fs");

const BYTES = 256;
const { parse, stringify } = JSON;

class Progress {
  #file;
  #descriptor;

  /** @param {string} file */
  constructor(file) {
    this.#file = file;
    this.#descriptor = openSync(file, "w+");
    this.write(undefined);
  }

  /** @param {number[] | undefined} path */
  write(path) {
    writeSync(this.#descriptor, stringify(path ?? null).padEnd(BYTES), 0);
  }

  /** @returns {number[] | undefined} */
  read() {
    const bytes = Buffer.alloc(BYTES);
    try {
      return parse(bytes.toString("utf8", 0, readSync(this.#descriptor, bytes, 0, BYTES, 0))) ?? undefined;
    } catch {
      // It is being written.
      return undefined;
    }
  }

  remove() {
    closeSync(this.#descriptor);
    rmSync(this.#file, { force: true });
  }
}

module.exports = { Progress };
