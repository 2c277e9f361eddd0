// The project's global set-up and teardown, which run in the coordinator's own process.
import { protect } from "./guard.cjs";
import { marks } from "./marks.cjs";
import { serveToChildren } from "./outside/children.cjs";
import { serveToImport, serveToRequire } from "./outside/loaders.cjs";
import { LOADED, Notes } from "./outside/notes.cjs";

/**
 * What a set-up makes must outlast the runs, so on the real code its writes are neither announced nor undone. With a
 * mutant it serves one run, and is guarded from its start, as are its teardown and the programs that it starts.
 */
export class SetUp {
  hasBegun = false;
  hasMutant = false;
  #runner;
  #own;
  #isRunning = false;
  #notes = new Notes("set-up");
  /** @type {Promise<void> | undefined} */
  #tearingDown;

  /**
   * @param {import("./protocol.js").Runner} runner
   * @param {import("./protocol.js").Settings} settings
   */
  constructor(runner, { scratch, cache }) {
    this.#runner = runner;
    this.#own = cache ? [scratch, cache] : [scratch];
  }

  /** @param {boolean} hasMutant Whether one is being served. */
  async run(hasMutant) {
    this.hasMutant = hasMutant;
    this.hasBegun = this.#notes.isInUse = true;
    marks.install(globalThis);
    serveToRequire(() => {});
    if (this.#runner.importsSetUp) serveToImport(this.#notes.file);
    // The host does not know which programs the set-up starts on the real code.
    const isGuarded = (/** @type {string} */ verb) => this.#isRunning && verb !== "process";
    if (hasMutant) protect(this.#own, { isGuarded, hasMutant: () => true });
    await this.#during(() => this.#runner.setUp());
  }

  tearDown() {
    return (this.#tearingDown ??= this.#during(() => this.#runner.close()));
  }

  /** @param {() => Promise<void>} work */
  async #during(work) {
    const parent = { notes: this.#notes.file, isGuarded: this.hasMutant, hasMutant: this.hasMutant };
    this.#isRunning = true;
    serveToChildren(() => (this.#isRunning ? parent : undefined));
    await work().finally(() => (this.#isRunning = false));
  }

  /** The marks that were heard outside the tests since the last call, and the modules that were loaded there. */
  take() {
    const notes = this.#notes.take();
    const loaded = notes.filter((line) => line.startsWith(LOADED)).map((line) => line.slice(1));
    return { marks: [...marks.take(), ...notes], loaded };
  }
}
