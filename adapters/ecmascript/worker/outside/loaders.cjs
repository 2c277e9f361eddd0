// Gives the served texts to Node's own `require` and `import`.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { LOADED, append } = require("./notes.cjs");
const { isProjects, servedPlace, servedText } = require("./served.cjs");

const { readFileSync } = fs;
const withoutBom = (/** @type {string} */ text) => text.replace(/^\ufeff/, "");

/** @type {(file: string, isImported?: boolean) => void} */
let onRequire = () => {};
let servesRequire = false;
let servesImport = false;

/**
 * Has `apply` take the calls of one of the functions of `fs` during `work`.
 * @param {"openSync" | "readFileSync"} name
 * @param {(call: (...args: any[]) => any, args: any[]) => unknown} apply
 * @param {() => unknown} work
 */
function intercepting(name, apply, work) {
  const real = fs[name];
  const standIn = new Proxy(real, { apply: (_, __, args) => apply(real, args) });
  Reflect.set(fs, name, standIn);
  try {
    return work();
  } finally {
    // The module may have put a function of its own there.
    if (fs[name] === standIn) Reflect.set(fs, name, real);
  }
}

/**
 * Has the first read of `file` during `load` give `text`. A loader such as tsx reads the file by itself.
 * @param {string} file
 * @param {string} text
 * @param {() => unknown} load
 */
function withText(file, text, load) {
  let isGiven = false;
  /** @type {Parameters<typeof intercepting>[1]} */
  const giveOnce = (read, args) => {
    const content = read(...args);
    if (isGiven || args[0] !== file) return content;
    isGiven = true;
    return typeof content === "string" ? text : Buffer.from(text);
  };
  return intercepting("readFileSync", giveOnce, load);
}

/**
 * What an ES module imports when it is required goes past the hooks. Node opens each such file by its URL.
 * @param {() => unknown} compile
 */
function withImports(compile) {
  /** @type {Parameters<typeof intercepting>[1]} */
  const redirect = (open, [place, flags, ...rest]) => {
    const file = place instanceof URL && flags === "r" ? fileURLToPath(place) : "";
    if (isProjects(file)) onRequire(file, true);
    return open((file && servedPlace(file)) || place, flags, ...rest);
  };
  return intercepting("openSync", redirect, compile);
}

/** @param {typeof onRequire} listener Hears of each of the project's files that is required, or imported by such a one. */
function serveToRequire(listener) {
  onRequire = listener;
  if (servesRequire) return;
  servesRequire = true;
  /** @type {any} */
  const prototype = Module.prototype;
  const { load, _compile: compile } = prototype;
  prototype.load = function (/** @type {string} */ file) {
    if (!isProjects(file)) return load.call(this, file);
    onRequire(file);
    const text = servedText(file);
    return text === undefined ? load.call(this, file) : withText(file, text, () => load.call(this, file));
  };
  // Of a CommonJS module that is imported, Node has read the text beforehand.
  prototype._compile = function (
    /** @type {string} */ source,
    /** @type {string} */ file,
    /** @type {any[]} */ ...rest
  ) {
    if (!isProjects(String(file))) return compile.call(this, source, file, ...rest);
    const [text, isModule] = [servedText(file), rest[0] === "module" || /^(import|export)\s/m.test(source)];
    const isUnserved = text !== undefined && withoutBom(source) === withoutBom(readFileSync(file, "utf8"));
    const run = () => compile.call(this, isUnserved ? withoutBom(text) : source, file, ...rest);
    if (isModule) onRequire(file, true);
    return isModule ? withImports(run) : run();
  };
}

/**
 * What a module hook gives for `url`, if the next one has given `loaded`.
 * @param {string} url
 * @param {any} loaded
 * @param {string} notes
 */
function withServedSource(url, loaded, notes) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  // With no source, it is left to `require`.
  if (!isProjects(file) || !loaded.source) return loaded;
  append(notes, LOADED + file);
  return { ...loaded, source: servedText(file) ?? loaded.source };
}

/**
 * This starts a thread, so it is put off until there is some sign that it is needed.
 * @param {string} notes The file that hears of each of the project's modules that is imported.
 */
function serveToImport(notes) {
  if (servesImport) return;
  servesImport = true;
  // From Node 26 on, hooks in a thread of their own draw a warning, which a test could read.
  if (parseInt(process.versions.node) < 26) return Module.register?.("./hooks.mjs", pathToFileURL(__filename), { data: notes });
  /** @type {any} */ (Module).registerHooks({
    load: (/** @type {string} */ url, /** @type {unknown} */ context, /** @type {Function} */ next) =>
      withServedSource(url, next(url, context), notes),
  });
}

module.exports = { serveToImport, serveToRequire, withServedSource };
