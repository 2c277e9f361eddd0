// The project's global set-up and teardown, which run in the coordinator's own process.
import { existsSync } from "node:fs";
import { protect } from "./guard.cjs";
import { marks } from "./marks.cjs";
import { serveToChildren } from "./outside/children.cjs";
import { serveToImport, serveToRequire } from "./outside/loaders.cjs";
import { LOADED, Notes } from "./outside/notes.cjs";

/**
 * What a set-up makes must outlast the runs, so its writes are neither announced nor undone. But once it has loaded a
 * mutant it is guarded, and so are its teardown and the programs that it has started.
 */
export class SetUp {
  hasBegun = false;
  #runner;
  #own;
  #isRunning = false;
  #notes = new Notes("set-up");
  #sign = "";

  /**
   * @param {import("./protocol.js").Runner} runner
   * @param {import("./protocol.js").Settings} settings
   */
  constructor(runner, { scratch, cache }) {
    this.#runner = runner;
    this.#own = cache ? [scratch, cache] : [scratch];
  }

  /** @param {import("./protocol.js").Mutant | null} mutant That which is served. */
  async run(mutant) {
    const hasMutant = () => this.#isRunning && existsSync(this.#sign);
    this.#sign = mutant ? marks.signOf(mutant.stamp) : "";
    this.hasBegun = this.#notes.isInUse = true;
    marks.install(globalThis);
    serveToRequire(() => {});
    if (this.#runner.importsSetUp) serveToImport(this.#notes.file);
    if (mutant) protect(this.#own, { isGuarded: hasMutant, hasMutant });
    await this.#during(() => this.#runner.setUp());
  }

  tearDown() {
    return this.#during(() => this.#runner.close());
  }

  /** @param {() => Promise<void>} work */
  async #during(work) {
    this.#isRunning = true;
    const parent = { notes: this.#notes.file, isGuarded: false, hasMutant: false, sign: this.#sign };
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
