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
 * @property {string} [options] What `NODE_OPTIONS` was meant to be.
 */

/** @type {() => Parent | undefined} */
let describe = () => undefined;
let isInstalled = false;

/**
 * @param {NodeJS.ProcessEnv} environment
 * @param {string | undefined} others The options that go with the preload.
 */
function withPreload(environment, others = environment.NODE_OPTIONS) {
  const parent = JSON.stringify({ ...describe(), options: environment.NODE_OPTIONS });
  if (others?.includes(PRELOAD)) return environment;
  return { ...environment, NODE_OPTIONS: `${PRELOAD} ${others ?? ""}`.trim(), [VARIABLE]: parent };
}

/**
 * @param {typeof threads.Worker} Worker
 * @param {any[]} args
 * @param {Function} kind
 */
function startThread(Worker, [file, options], kind) {
  const start = (/** @type {object} */ more) => Reflect.construct(Worker, [file, { ...options, ...more }], kind);
  if (!describe()) return start({});
  if (options?.env === threads.SHARE_ENV) {
    // A thread reads NODE_OPTIONS only if it has variables or arguments of its own.
    Object.assign(process.env, withPreload(process.env, ""));
    return start({ execArgv: options.execArgv ?? [] });
  }
  try {
    return start({ env: withPreload(options?.env ?? process.env) });
  } catch (error) {
    // A thread may inherit options that it may not be given.
    if (options?.env || Reflect.get(Object(error), "code") !== "ERR_WORKER_INVALID_EXEC_ARGV") throw error;
    return start({ env: withPreload(process.env, "") });
  }
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(args: any[]) => any[]} change
 */
function changeArguments(owner, name, change) {
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => Reflect.apply(target, self, describe() ? change(args) : args),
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
  threads.Worker = new Proxy(threads.Worker, { construct: startThread });
  syncBuiltinESMExports();
}

/** @param {() => Parent | undefined} parent With nothing, a child is left alone. */
function serveToChildren(parent) {
  describe = parent;
  if (!isInstalled) install();
  isInstalled = true;
}

/**
 * What this process was told. Its variables then become what they were meant to be.
 * @returns {Parent | undefined}
 */
function takeParent() {
  const parent = JSON.parse(process.env[VARIABLE] ?? "null") ?? undefined;
  delete process.env[VARIABLE];
  if (parent) delete process.env.NODE_OPTIONS;
  if (parent?.options !== undefined) process.env.NODE_OPTIONS = parent.options;
  return parent;
}

module.exports = { serveToChildren, takeParent };
