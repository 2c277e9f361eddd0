// The properties of some objects that all code in a process shares.
"use strict";

// Tests may replace these.
const { is } = Object;
const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys, set } = Reflect;

/** What the runners and Node keep on these objects for themselves. */
const INTERNAL = /vitest|jest|graceful|undici|nodejs\.|matchers-object|expect-global|^_eventsCount$|^stackTraceLimit$/i;

/**
 * @typedef {Map<PropertyKey, PropertyDescriptor | undefined>} Descriptors
 * @typedef {{index: number, key: PropertyKey, old?: PropertyDescriptor, now?: PropertyDescriptor}} Change
 */

class Properties {
  #objects;
  /** @type {Descriptors[]} */
  #clean;
  /** What globals with setters held before they were first set. @type {Map<PropertyKey, unknown>} */
  #overridden = new Map();

  /** @param {object[]} objects */
  constructor(objects) {
    this.#objects = objects;
    if (objects.includes(globalThis)) this.#watchSetters();
    this.#clean = this.#snapshot();
  }

  /** The globals of a page are getters and setters, so their descriptors show nothing of an assignment. */
  #watchSetters() {
    for (const key of ownKeys(globalThis)) {
      const { get, set: assign, configurable } = getOwnPropertyDescriptor(globalThis, key) ?? {};
      if (!get || !assign || !configurable) continue;
      const remember = (/** @type {unknown} */ value) => {
        if (!this.#overridden.has(key)) this.#overridden.set(key, get.call(globalThis));
        assign.call(globalThis, value);
      };
      defineProperty(globalThis, key, { set: remember });
    }
  }

  #snapshot() {
    return this.#objects.map(
      (object) => new Map(ownKeys(object).map((key) => [key, getOwnPropertyDescriptor(object, key)])),
    );
  }

  /** @param {Descriptors[]} before */
  #changesSince(before) {
    /** @type {Change[]} */
    const changes = [];
    for (const [index, object] of this.#objects.entries()) {
      const [keys, olds] = [ownKeys(object), before[index]];
      let kept = 0;
      for (const key of keys) {
        const [old, now] = [olds.get(key), getOwnPropertyDescriptor(object, key)];
        if (old) kept += 1;
        if (!old || old.get !== now?.get || !is(old.value, now?.value)) changes.push({ index, key, old, now });
      }
      if (kept === olds.size) continue;
      for (const [key, old] of olds) if (!keys.includes(/** @type {string} */ (key))) changes.push({ index, key, old });
    }
    return changes.filter(({ key }) => !INTERNAL.test(String(key)));
  }

  /** @returns {() => void} What makes the changes between the two calls stay for good. */
  startKeeping() {
    const [before, overridden] = [this.#snapshot(), new Map(this.#overridden)];
    return () => {
      this.#overridden = overridden;
      for (const { index, key, now } of this.#changesSince(before)) {
        if (now) this.#clean[index].set(key, now);
        else this.#clean[index].delete(key);
      }
    };
  }

  /** @returns {string | undefined} The name of one that cannot be put back. */
  putBack() {
    for (const [key, value] of this.#overridden) set(globalThis, key, value);
    this.#overridden.clear();
    const stuck = this.#changesSince(this.#clean).filter(({ index, key, old }) => {
      const object = this.#objects[index];
      const isBack = old ? defineProperty(object, key, old) : deleteProperty(object, key);
      // `Object.defineProperty` makes one that cannot be deleted. If it can be emptied, it can be defined again.
      return !isBack && (old?.get || !set(object, key, old?.value));
    });
    return stuck.map(({ key }) => String(key))[0];
  }
}

module.exports = { Properties };
