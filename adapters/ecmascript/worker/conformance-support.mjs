// What the programs of `sm conformance` share.
import assert from "node:assert/strict";

export class Failure extends Error {
  /** @param {number} code */
  constructor(code) {
    super("failure");
    this.code = code;
  }
}

/** @param {number} number */
export function risky(number) {
  if (number > 5) throw new Failure(0);
}

/** @param {number} number */
export const capped = (number) => Math.min(number, 5);

/** @type {number[]} */
export const recorded = [];

/** @param {number} number */
export function record(number) {
  recorded.push(number);
}

/** @param {string} key */
export const get = (key) => (key === "five" ? 5 : 1);

/** @param {RegExp} pattern */
export const matches = (pattern) => ["x", "ax"].filter((text) => pattern.test(text)).length;

/** @param {number} status */
export function abort(status) {
  throw new Failure(status - 400);
}

/**
 * The failure that `call` raises. Anything else that it throws goes on.
 * @param {() => unknown} call
 */
export function failureOf(call) {
  try {
    call();
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
  throw new Error("nothing was thrown");
}

/**
 * As much of `expect` as the programs' tests use, for a runner that has none.
 * @param {any} actual
 */
export const expect = (actual) => ({
  toBe: (/** @type {unknown} */ expected) => assert.equal(actual, expected),
  toBeDefined: () => assert.notEqual(actual, undefined),
  toBeLessThan: (/** @type {number} */ limit) => assert.ok(actual < limit),
  toThrow: () => assert.throws(actual),
  toHaveBeenCalledWith: (/** @type {unknown} */ expected) => assert.ok(actual.said.includes(expected)),
});

export const vi = {
  /**
   * @param {any} owner
   * @param {string} name
   */
  spyOn(owner, name) {
    const [real, said] = [owner[name], /** @type {unknown[]} */ ([])];
    owner[name] = (/** @type {unknown} */ first) => said.push(first);
    return { said, mockRestore: () => (owner[name] = real) };
  },
};
