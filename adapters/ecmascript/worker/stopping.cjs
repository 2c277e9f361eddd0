// Ends a test early when the adapter asks, in such a way that its hooks and fixtures are still torn down.
"use strict";

const { existsSync, statSync } = require("node:fs");
const { setInterval } = require("node:timers");

const LOOK_MILLISECONDS = 25;
const STEPS_BETWEEN_CLOCKS = 64;
const now = process.hrtime.bigint;

class Stopping {
  /** Fails the test body that is running, if one is. @type {((error: Error) => void) | undefined} */
  failBody;
  /** Whether the last request to stop found the mutated code running. */
  hasStoppedSteps = false;
  #file;
  #steps = 0;
  #lastLook = now();
  #hasBrokenOff = false;

  /** @param {string} scratch The adapter asks by putting a file there. */
  constructor(scratch) {
    this.#file = `${scratch}/stop`;
    setInterval(() => this.failBody && this.isAsked() && this.failBody(this.#error()), LOOK_MILLISECONDS).unref();
  }

  isAsked() {
    return existsSync(this.#file);
  }

  /**
   * Runs a test's body, and gives up on it when asked to stop.
   * @param {() => unknown} body
   */
  async run(body) {
    if (this.isAsked()) throw this.#error();
    try {
      await new Promise((resolve, reject) => {
        this.failBody = reject;
        Promise.resolve(body()).then(resolve, reject);
      });
    } finally {
      this.failBody = undefined;
    }
  }

  /** No timer fires during a loop, so the mutated module calls this as it goes. */
  step() {
    this.#steps += 1;
    if (this.#steps % STEPS_BETWEEN_CLOCKS !== 0 || now() - this.#lastLook < LOOK_MILLISECONDS * 1e6) return;
    this.#lastLook = now();
    const request = statSync(this.#file, { throwIfNoEntry: false });
    // A hook or an import is broken off only if it is what has passed a limit.
    const isCulprit = request?.size === "limit".length && !this.#hasBrokenOff;
    if (!request || !(this.failBody || isCulprit)) return;
    this.hasStoppedSteps = true;
    throw this.#error();
  }

  #error() {
    this.#hasBrokenOff = true;
    return new Error("sm stopped this test");
  }
}

module.exports = { Stopping };
