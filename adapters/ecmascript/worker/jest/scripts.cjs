// Jest compiles each library anew for each test file. A compiled script serves any realm, so this keeps them.
"use strict";

const vm = require("node:vm");

const { Script } = vm;
/** @type {Map<string, {source: string, script: vm.Script, options: any}>} By its file and its parameters. */
const kept = new Map();

/** @param {any} options Only Jest's own calls, for a library's modules, have both of these. */
const isLibrary = (options) => options?.importModuleDynamically && options.filename?.includes("/node_modules/");

/**
 * @param {string} source
 * @param {any} options
 * @param {(source: string) => string} wrap
 */
function compile(source, options, wrap) {
  const key = options.filename + wrap("");
  const known = kept.get(key);
  if (known?.source === source) return Object.assign(known, { options }).script;
  // An `import()` must go to the runtime of the file that is running now.
  const importModuleDynamically = (/** @type {unknown[]} */ ...args) => entry.options?.importModuleDynamically(...args);
  /** @type {{source: string, script: vm.Script, options: any}} */
  const entry = { source, options, script: new Script(wrap(source), { ...options, importModuleDynamically }) };
  kept.set(key, entry);
  return entry.script;
}

function keepScripts() {
  // Jest 29 makes scripts.
  vm.Script = new Proxy(Script, {
    construct: (target, [source, options], kind) =>
      isLibrary(options) ? compile(source, options, String) : Reflect.construct(target, [source, options], kind),
  });
  // Jest 30 makes functions.
  vm.compileFunction = new Proxy(vm.compileFunction, {
    apply(target, self, args) {
      const [source, parameters, options] = args;
      if (!isLibrary(options) || !options.parsingContext) return Reflect.apply(target, self, args);
      const head = `(function (${parameters}) {`;
      try {
        const script = compile(source, { ...options, columnOffset: -head.length }, (body) => `${head}${body}\n})`);
        return script.runInContext(options.parsingContext);
      } catch {
        // Jest tells a syntax error by its realm.
        return Reflect.apply(target, self, args);
      }
    },
  });
}

/** Lets go of the runtime of the file that has ended. */
function releaseScripts() {
  for (const entry of kept.values()) entry.options = undefined;
}

module.exports = { keepScripts, releaseScripts };
