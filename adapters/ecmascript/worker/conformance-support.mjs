// What the programs of `sm conformance` share.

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
