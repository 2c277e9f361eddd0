// What a test file can leave behind in a worker that stays. A worker with any of it is replaced.
"use strict";

const BUILTINS = ["child_process", "crypto", "fs", "fs/promises", "http", "https", "os", "path"];
const CLASSES = [Array, Date, Error, Function, Map, Number, Object, Promise, RegExp, Set, String];
/** What vitest and Node keep on these objects for themselves. */
const INTERNAL = /vitest|^__sm_|undici|nodejs\.|matchers-object|expect-global|^_eventsCount$|^stackTraceLimit$/i;
const { getOwnPropertyDescriptor, is } = Object;
const { ownKeys } = Reflect;

class Residue {
  /** @type {any[]} */
  #timers = [];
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
    // Node's own list holds vitest's timers too, and none that was unreferenced.
    for (const name of ["setTimeout", "setInterval"]) {
      const apply = (/** @type {Function} */ start, /** @type {unknown} */ self, /** @type {unknown[]} */ args) => {
        const timer = Reflect.apply(start, self, args);
        this.#timers.push(timer);
        return timer;
      };
      Reflect.set(globalThis, name, new Proxy(Reflect.get(globalThis, name), { apply }));
    }
    this.#before = this.#objects.map(
      (object) => new Map(ownKeys(object).map((key) => [key, getOwnPropertyDescriptor(object, key)])),
    );
    this.#others = this.#otherState();
  }

  /** @returns {any} */
  #document() {
    return Reflect.get(globalThis, "document");
  }

  #otherState() {
    const waiting = process.getActiveResourcesInfo().filter((kind) => /TCP|UDP|Process|FSEvent/.test(kind));
    const listeners = process.eventNames().map((name) => process.listenerCount(name));
    const stored = this.#document()
      ? ["localStorage", "sessionStorage"].map((name) => Reflect.get(globalThis, name)?.length)
      : [];
    return String([
      process.cwd(),
      waiting,
      listeners,
      stored,
      this.#document()?.location?.href,
      this.#document()?.cookie,
    ]);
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
    if (this.#timers.splice(0).some((timer) => !timer._destroyed)) return "a timer";
    const page = this.#document()?.documentElement;
    if (page && page.innerHTML !== this.#page) {
      this.#document().head.replaceChildren();
      this.#document().body.replaceChildren();
      if (page.innerHTML !== this.#page) return "the page";
    }
    return this.#otherState() === this.#others ? undefined : "a listener, a socket or stored data";
  }
}

module.exports = { Residue };
