// Stands between Jest's runtime and the project's transformers, and gives those the served texts.
"use strict";

const { rmSync } = require("node:fs");
const { unchecked } = require("../outside/served.cjs");

/** @typedef {{code: string, sourceMapPath: string | null}} Transformed */

const isTsJest = (/** @type {string} */ path) => /\/(ts-jest|jest-preset-angular)\//.test(path);

/**
 * `config`, with more options for ts-jest.
 * @param {any} config
 * @param {object} more
 * @param {boolean} isOld
 */
function withTsJest(config, more, isOld) {
  const change = (/** @type {[string, string, object]} */ [pattern, path, options]) => [
    pattern,
    path,
    isTsJest(path) ? { ...options, ...more } : options,
  ];
  // Before version 29 it took them from the globals alone.
  const globals = { ...config.globals, "ts-jest": { ...config.globals?.["ts-jest"], ...more } };
  return { ...config, transform: config.transform.map(change), ...(isOld && { globals }) };
}

class Transformer {
  /** The project's own files that Jest has loaded. @type {Set<string>} */
  loaded = new Set();
  /** @type {Map<string, {text: string, isMutant: boolean, results: Map<string, Transformed>}[]>} */
  #made = new Map();
  #real;
  #textOf;
  #harness;

  /**
   * @param {any} real Jest's `ScriptTransformer`.
   * @param {(file: string) => string | undefined} textOf
   * @param {import("../harness.cjs").Harness} harness
   */
  constructor(real, textOf, harness) {
    this.#real = real;
    this.#textOf = textOf;
    this.#harness = harness;
  }

  /**
   * @param {(config: any) => Promise<any>} create Jest's `createScriptTransformer`.
   * @param {any} config That of one project.
   * @param {(file: string) => string | undefined} textOf
   * @param {import("../harness.cjs").Harness} harness
   * @param {number} major Jest's version.
   */
  static async of(create, config, textOf, harness, major) {
    return new Transformer(await create(withTsJest(config, { diagnostics: false }, major < 29)), textOf, harness);
  }

  /** What Jest's runtime takes for its own transformer. */
  standIn() {
    /** @type {Record<string | symbol, unknown>} */
    const own = {
      transform: (/** @type {[string, any, string]} */ ...args) => this.#transform("", ...args),
      transformAsync: (/** @type {[string, any, string]} */ ...args) => this.#transform("Async", ...args),
      transformJson: (/** @type {[string, any, string]} */ ...args) => {
        this.loaded.add(args[0]);
        return this.#harness.aside(() => this.#real.transformJson(...args));
      },
    };
    return new Proxy(this.#real, { get: (real, name) => own[name] ?? real[name]?.bind?.(real) ?? real[name] });
  }

  /**
   * @param {"" | "Async"} manner
   * @param {string} file
   * @param {any} options
   * @param {string} source
   */
  #transform(manner, file, options, source) {
    this.loaded.add(file);
    const text = this.#textOf(file);
    if (text === undefined) return this.#harness.aside(() => this.#real[`transform${manner}`](file, options, source));
    const { results } = this.#entry(file, text);
    const key = JSON.stringify(options);
    const keep = (/** @type {Transformed} */ result) => (results.set(key, result), result);
    if (results.has(key)) return results.get(key);
    // Checking takes most of ts-jest's time, even when it reports nothing. A test file must keep its lines.
    const isTest = file === this.#harness.run.assignment.absolute;
    const script = (isTest ? text : unchecked(file, text)).replace(/^\ufeff?#!.*/, "");
    const made = this.#harness.aside(() =>
      this.#real[`transformSource${manner}`](file, script, { ...options, instrument: false }),
    );
    return manner ? made.then(keep) : keep(made);
  }

  /**
   * What has been made of this text. Of each file, the last mutant and the last other text are kept.
   * @param {string} file
   * @param {string} text
   */
  #entry(file, text) {
    const entries = this.#made.get(file) ?? [];
    const found = entries.find((entry) => entry.text === text);
    if (found) return found;
    const entry = { text, isMutant: this.#harness.run.assignment.mutant?.file === file, results: new Map() };
    const old = entries.find(({ isMutant }) => isMutant === entry.isMutant);
    if (old?.isMutant) old.results.forEach(removeFromCache);
    this.#made.set(file, [...entries.filter((other) => other !== old), entry]);
    return entry;
  }
}

/**
 * Jest keeps whatever it has transformed on disk, and no mutant comes again.
 * @param {Transformed} result
 */
function removeFromCache({ sourceMapPath }) {
  for (const file of sourceMapPath ? [sourceMapPath, sourceMapPath.replace(/\.map$/, "")] : [])
    rmSync(file, { force: true });
}

module.exports = { Transformer };
