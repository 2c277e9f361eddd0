// Has each Node process and each thread that a test starts load `child.cjs` first.
"use strict";

const childProcess = require("node:child_process");
const { syncBuiltinESMExports } = require("node:module");
const threads = require("node:worker_threads");

const PRELOAD = `--require ${JSON.stringify(`${__dirname}/child.cjs`)}`;
const VARIABLE = "SM_PARENT";

/**
 * What a child is told.
 * @typedef {object} Parent
 * @property {string} notes The file for the marks that it hears.
 * @property {boolean} isGuarded Whether it must ask before it changes a file.
 * @property {boolean} hasMutant
 */

/** @type {() => Parent | undefined} */
let describe = () => undefined;
let isInstalled = false;

/** @param {NodeJS.ProcessEnv} environment */
function withPreload(environment) {
  const options = environment.NODE_OPTIONS ?? "";
  const NODE_OPTIONS = options.includes(PRELOAD) ? options : `${PRELOAD} ${options}`.trim();
  return { ...environment, NODE_OPTIONS, [VARIABLE]: JSON.stringify(describe()) };
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[]) => any[]} change
 */
function changeArguments(owner, name, change) {
  const changed = (/** @type {any[]} */ args) => (describe() ? change(args) : args);
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => Reflect.apply(target, self, changed(args)),
    construct: (target, args, kind) => Reflect.construct(target, changed(args), kind),
  });
}

function install() {
  // Each way to start a process without waiting for it comes down to this.
  changeArguments(childProcess.ChildProcess.prototype, "spawn", ([options]) => {
    const given = Object.fromEntries(options.envPairs.map((/** @type {string} */ pair) => pair.split(/=(.*)/s)));
    return [{ ...options, envPairs: Object.entries(withPreload(given)).map((pair) => pair.join("=")) }];
  });
  for (const name of ["execFileSync", "execSync", "spawnSync"]) {
    changeArguments(childProcess, name, ([command, ...rest]) => {
      const options = rest.find((argument) => argument && !Array.isArray(argument));
      return [command, ...rest.filter(Array.isArray), { ...options, env: withPreload(options?.env ?? process.env) }];
    });
  }
  changeArguments(threads, "Worker", ([file, options]) => {
    if (options?.env !== threads.SHARE_ENV) return [file, { ...options, env: withPreload(options?.env ?? process.env) }];
    // A thread reads NODE_OPTIONS only if it has variables or arguments of its own.
    Object.assign(process.env, withPreload(process.env));
    return [file, { execArgv: [], ...options }];
  });
  syncBuiltinESMExports();
}

/** @param {() => Parent | undefined} parent With nothing, a child is left alone. */
function serveToChildren(parent) {
  describe = parent;
  if (!isInstalled) install();
  isInstalled = true;
}

/** @returns {Parent | undefined} */
function ownParent() {
  return JSON.parse(process.env[VARIABLE] ?? "null") ?? undefined;
}

module.exports = { ownParent, serveToChildren };
