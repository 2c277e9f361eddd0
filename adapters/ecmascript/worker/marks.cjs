// Hears the marks that served code makes as it runs. `src/runner/marks.rs` lists their kinds.
"use strict";

const { writeFileSync } = require("node:fs");

const IN_TEXT = /(?<=__sm__\(["'])[^"']+/g;
// Tests may replace these.
const { create, defineProperty, keys } = Object;
const { apply } = Reflect;

/** The file of the code that called the caller of this, unless that is Node's own. */
function callersFile() {
  const frames = new Error().stack?.split("\n").slice(3);
  return frames?.find((frame) => frame.includes("/") && !frame.includes("node:")) ?? "";
}

class Marks {
  /** @type {Record<string, 1>} */
  #heard = create(null);
  /** All that were taken since the last `reset`. @type {Set<string>} */
  #taken = new Set();
  /** The marks of each function whose text a library has read. @type {Map<string, string[]>} */
  #spelled = new Map();
  /** @type {string | undefined} */
  #stamp;
  /** How often loops have turned since the last `reset`. */
  turns = 0;
  /** Called in each loop and each statement of the mutant, so that it can be broken off. */
  onStep = () => {};
  /** @type {(reader: string) => void} Called when code reads the text of a function. */
  onSpelling = () => {};

  hear = (/** @type {string} */ mark) => {
    const kind = mark[0];
    if (kind !== "r" && kind !== "l") return void (this.#heard[mark] = 1);
    if (kind === "r" && mark !== this.#stamp) {
      // This word that the mutant is in place gets to the adapter even if the process then hangs.
      writeFileSync(`${__dirname}/loaded-${mark.slice(1)}`, "");
      this.#stamp = mark;
    }
    if (kind === "l") this.turns += 1;
    this.onStep();
  };

  /**
   * @param {typeof globalThis} realm
   * @param {(mark: string) => void} hear
   */
  install(realm, hear = this.hear) {
    defineProperty(realm, "__sm__", { configurable: true, value: hear });
  }

  /**
   * A function's text may be evaluated where no mark can be heard, such as in a page. So reading it counts as running it.
   * @param {typeof globalThis} realm
   * @param {boolean} tellsOfAll Whether `onSpelling` must hear of functions with no marks too.
   */
  watchSpelling(realm, tellsOfAll) {
    realm.Function.prototype.toString = new Proxy(realm.Function.prototype.toString, {
      apply: (spell, self) => {
        const text = /** @type {string} */ (apply(spell, self, []));
        const found = text.includes("__sm__") ? [...(text.match(IN_TEXT) ?? [])] : [];
        if (found.length === 0 && !tellsOfAll) return text;
        const reader = callersFile();
        this.onSpelling(reader);
        const isByLibrary = reader.includes("/node_modules/");
        // Libraries read many a function only to tell what kind it is.
        const certain = isByLibrary ? found.filter((mark) => mark[0] === "r") : found.filter((mark) => mark !== "l");
        certain.forEach(this.hear);
        if (isByLibrary && found.length > 0 && !text.startsWith("class")) this.#spelled.set(found[0], found);
        return text;
      },
    });
  }

  /** The marks that were heard since the last call. */
  take() {
    const heard = keys(this.#heard);
    this.#heard = create(null);
    for (const mark of heard) this.#taken.add(mark);
    return heard;
  }

  /** The marks of each function that a library has read and that nobody has called, so that it may have run elsewhere. */
  takeSpelled() {
    return [...this.#spelled].flatMap(([first, all]) => (this.#taken.has(first) ? [] : all));
  }

  /** Gets ready for another test file. */
  reset() {
    this.#taken.clear();
    this.#spelled.clear();
    this.#stamp = undefined;
    this.turns = 0;
  }
}

module.exports = { Marks, marks: new Marks() };
