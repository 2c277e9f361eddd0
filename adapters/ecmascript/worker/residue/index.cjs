// What a test file leaves behind in a process that stays. It is put back, and where it cannot be, the process is replaced.
"use strict";

const { clearTimeout } = require("node:timers");
const { setTimeout: pause } = require("node:timers/promises");
const { Page } = require("./page.cjs");
const { Properties } = require("./properties.cjs");

const BUILTINS = ["child_process", "crypto", "fs", "fs/promises", "http", "https", "os", "path"];
const CLASSES = [Array, Date, Error, Function, Map, Number, Object, Promise, RegExp, Set, String];
/** How long a socket or a process that was told to close may take about it. */
const CLOSING_MILLISECONDS = 50;
/** How long work on files that no test waited for may go on. */
const FINISHING_MILLISECONDS = 2000;
const BUSY = "unfinished work on files";
const { chdir, cwd } = process;

const handles = () => process.getActiveResourcesInfo().filter((kind) => /TCP|UDP|Process|FSEvent/.test(kind)).length;
const isBusy = () => process.getActiveResourcesInfo().some((kind) => /FSReq|CloseReq/.test(kind));
const listeners = () =>
  process.eventNames().flatMap((name) => process.rawListeners(name).map((listener) => ({ name, listener })));

class Residue {
  /** @type {NodeJS.Timeout[]} */
  #timers = [];
  #page;
  #properties;
  /** @type {Set<Function> | undefined} */
  #listeners;
  #handles = handles();
  #folder = cwd();

  /** @param {boolean} sharesGlobals Whether the tests run in this realm, and not each file in one of its own. */
  constructor(sharesGlobals) {
    // Node's own list holds the runner's timers too, and none that was unreferenced.
    for (const name of ["setTimeout", "setInterval"]) {
      const apply = (/** @type {Function} */ start, /** @type {unknown} */ self, /** @type {unknown[]} */ args) => {
        const timer = Reflect.apply(start, self, args);
        this.#timers.push(timer);
        return timer;
      };
      Reflect.set(globalThis, name, new Proxy(Reflect.get(globalThis, name), { apply }));
    }
    this.#page = sharesGlobals && Reflect.get(globalThis, "document")?.documentElement ? new Page() : undefined;
    this.#listeners = sharesGlobals ? new Set(listeners().map(({ listener }) => listener)) : undefined;
    const globals = [globalThis, process, process.env, console, Math, JSON, Reflect];
    this.#properties = new Properties([
      ...BUILTINS.map((name) => require(`node:${name}`)),
      ...(sharesGlobals ? [...globals, ...CLASSES.flatMap((kind) => [kind, kind.prototype])] : []),
      ...(this.#page?.objects() ?? []),
    ]);
  }

  /**
   * A library is loaded only once, so what loading it does must stay.
   * @template T
   * @param {() => Promise<T>} load
   */
  async keeping(load) {
    const [keep, timers] = [this.#properties.startKeeping(), this.#timers.length];
    const before = new Set(listeners().map(({ listener }) => listener));
    try {
      return await load();
    } finally {
      keep();
      this.#timers.splice(timers);
      for (const { listener } of listeners()) if (!before.has(listener)) this.#listeners?.add(listener);
    }
  }

  /** @returns {Promise<string | undefined>} The first thing that cannot be put back. */
  putBack() {
    return this.#putBack().catch(String);
  }

  async #putBack() {
    for (let waited = 0; isBusy() && waited < FINISHING_MILLISECONDS; waited += 1) await pause(1);
    const stuck = this.#properties.putBack() ?? this.#page?.putBack();
    for (let waited = 0; handles() > this.#handles && waited < CLOSING_MILLISECONDS; waited += 1) await pause(1);
    for (const timer of this.#timers.splice(0)) clearTimeout(timer);
    for (const { name, listener } of listeners()) {
      if (this.#listeners?.has(listener) === false) process.removeListener(name, /** @type {() => void} */ (listener));
    }
    if (cwd() !== this.#folder) chdir(this.#folder);
    if (isBusy()) return BUSY;
    return stuck ?? (handles() > this.#handles ? "a socket, a process or a watcher" : undefined);
  }
}

module.exports = { BUSY, Residue };
