// The project's global set-up and teardown, which run in the coordinator's own process.
import { protect } from "./guard.cjs";
import { marks } from "./marks.cjs";
import { serveToChildren } from "./outside/children.cjs";
import { serveToImport, serveToRequire } from "./outside/loaders.cjs";
import { LOADED, Notes } from "./outside/notes.cjs";

/** On the real code it serves many runs. With a mutant it serves one. */
export class SetUp {
  hasBegun = false;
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

  async run() {
    this.hasBegun = this.#notes.isInUse = true;
    marks.install(globalThis);
    serveToRequire(() => {});
    if (this.#runner.importsSetUp) serveToImport(this.#notes.file);
    protect(this.#own);
    await this.#during(() => this.#runner.setUp());
  }

  tearDown() {
    return (this.#tearingDown ??= this.#during(() => this.#runner.close()));
  }

  /** @param {() => Promise<void>} work */
  async #during(work) {
    const parent = { notes: this.#notes.file };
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
