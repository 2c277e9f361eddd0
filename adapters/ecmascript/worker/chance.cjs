// Gives a test the same random numbers each time that one command runs it, so that chance kills no mutant.
"use strict";

const { createHash } = require("node:crypto");

const { imul, random } = Math;

class Chance {
  /** @type {number | undefined} */
  #state;

  /** Takes the place of the `Math.random` of a realm. */
  install(realm = globalThis) {
    const seeded = () => (this.#next(27) * 2 ** 26 + this.#next(26)) / 2 ** 53;
    realm.Math.random = () => (this.#state === undefined ? random() : seeded());
  }

  /**
   * @param {string | null} seed With null, the numbers are left to chance.
   * @param {unknown} place What the numbers are for: a file, or a test.
   */
  restart(seed, place) {
    const digest =
      seed &&
      createHash("sha256")
        .update(JSON.stringify([seed, place]))
        .digest();
    this.#state = digest ? digest.readInt32LE() : undefined;
  }

  /**
   * A counter, stirred by MurmurHash3's final mix.
   * @param {number} bits
   */
  #next(bits) {
    let value = (this.#state = ((this.#state ?? 0) + 0x9e3779b9) | 0);
    value = imul(value ^ (value >>> 16), 0x85ebca6b);
    value = imul(value ^ (value >>> 13), 0xc2b2ae35);
    return (value ^ (value >>> 16)) >>> (32 - bits);
  }
}

module.exports = { Chance };
