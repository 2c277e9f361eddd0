// What a test file can leave behind in a worker that stays. A worker with any of it is replaced.
"use strict";

const BUILTINS = ["child_process", "crypto", "fs", "fs/promises", "http", "https", "os", "path"];
const CLASSES = [Array, Date, Error, Function, Map, Number, Object, Promise, RegExp, Set, String];
/** What vitest and Node keep on these objects for themselves. */
const INTERNAL = /vitest|^__sm_|undici|nodejs\.|matchers-object|expect-global|^_eventsCount$|^stackTraceLimit$/i;
const { getOwnPropertyDescriptor, is } = Object;
const { ownKeys } = Reflect;

class Residue {
  /** @type {Set<unknown>} */
  #intervals = new Set();
  /** @type {object[]} */
  #objects = [
    globalThis,
    process,
    process.env,
    console,
    Math,
    JSON,
    ...CLASSES.flatMap((kind) => [kind, kind.prototype]),
    ...BUILTINS.map((name) => require(`node:${name}`)),
  ];
  #before;
  #others;
  #page = this.#document()?.documentElement?.innerHTML;

  constructor() {
    // An interval that was unreferenced is in no list of Node's.
    globalThis.setInterval = new Proxy(setInterval, {
      apply: (start, self, args) => {
        const interval = Reflect.apply(start, self, args);
        this.#intervals.add(interval);
        return interval;
      },
    });
    this.#before = this.#objects.map((object) => new Map(ownKeys(object).map((key) => [key, getOwnPropertyDescriptor(object, key)])));
    this.#others = this.#otherState();
  }

  /** @returns {any} */
  #document() {
    return Reflect.get(globalThis, "document");
  }

  #otherState() {
    const waiting = process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP|UDP|Process|FSEvent/.test(kind));
    const listeners = process.eventNames().map((name) => process.listenerCount(name));
    const stored = this.#document() ? ["localStorage", "sessionStorage"].map((name) => Reflect.get(globalThis, name)?.length) : [];
    return String([process.cwd(), waiting, listeners, stored, this.#document()?.location?.href, this.#document()?.cookie]);
  }

  /** @returns {string | undefined} The first thing that is not as it was. The page is put back, and is no such thing. */
  find() {
    for (const [index, object] of this.#objects.entries()) {
      const before = this.#before[index];
      for (const key of new Set([...ownKeys(object), ...before.keys()])) {
        const [old, now] = [before.get(key), getOwnPropertyDescriptor(object, key)];
        // Node turns some getters into values on first use.
        const isSame = old && now && (old.get || is(old.value, now.value));
        if (!isSame && !INTERNAL.test(String(key))) return String(key);
      }
    }
    if ([...this.#intervals].some((interval) => !Reflect.get(Object(interval), "_destroyed"))) return "an interval";
    const page = this.#document()?.documentElement;
    if (page && page.innerHTML !== this.#page) {
      this.#document().head.replaceChildren();
      this.#document().body.replaceChildren();
      if (page.innerHTML !== this.#page) return "the page";
    }
    return this.#otherState() === this.#others ? undefined : "a timer, a listener or a socket";
  }
}

module.exports = { Residue };
