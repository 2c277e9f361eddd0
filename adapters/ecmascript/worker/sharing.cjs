// Sees what code shares with the world outside its process: files, ports and other processes.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { isAbsolute, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const threads = require("node:worker_threads");

// Tests may spy on any of these, and must not see this file's calls.
const { constants, existsSync } = fs;
const currentFolder = process.cwd.bind(process);
const now = process.hrtime.bigint;

/** For this long, a test may close a port that the system has chosen and open it again. Later, another may have it. */
const OFFER_NANOSECONDS = 1e9;

/** For each function that changes files, the host's verb for each of its first arguments. */
const CHANGES = {
  appendFile: ["write"],
  chmod: ["write"],
  chown: ["write"],
  copyFile: ["", "write"],
  cp: ["", "write"],
  link: ["link", "create"],
  mkdir: ["create"],
  mkdtemp: ["create"],
  rename: ["remove", "replace"],
  rm: ["remove"],
  rmdir: ["remove"],
  symlink: ["", "create"],
  truncate: ["write"],
  unlink: ["remove"],
  utimes: ["write"],
  writeFile: ["write"],
};
const LOOKS = ["access", "exists", "lstat", "stat"];
const LISTINGS = ["opendir", "readdir"];
const FLAVOURS = /** @type {const} */ ([
  [fs, ""],
  [fs, "Sync"],
  [fs.promises, ""],
]);
const SPAWNS = ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"];

/**
 * @typedef {object} Listeners Each is called before the thing happens, and may throw to prevent it.
 * @property {(verb: string, argument: string) => void} onAct With the host's verb, and a path or an address.
 * @property {(file: string, how: "read" | "sought" | "listed") => void} onRead
 * @property {() => void} onThread
 */

/** Whether a watched function is running. What it calls for its own work has been announced with it. */
let isInside = false;

/**
 * @param {any} owner
 * @param {string} name
 * @param {(...args: any[]) => void} listener
 */
function before(owner, name, listener) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      if (isInside) return Reflect.apply(target, self, args);
      isInside = true;
      try {
        Reflect.apply(listener, self, args);
        return Reflect.apply(target, self, args);
      } finally {
        isInside = false;
      }
    },
  });
}

/**
 * @param {unknown} place
 * @returns {string | undefined} Nothing for a file descriptor.
 */
function locate(place) {
  const isUrl = typeof place === "object" && Reflect.get(Object(place), "protocol") === "file:";
  if (isUrl) return fileURLToPath(String(place));
  if (typeof place !== "string" && !Buffer.isBuffer(place)) return undefined;
  return isAbsolute(String(place)) ? resolve(String(place)) : resolve(currentFolder(), String(place));
}

/** @param {unknown} flags As `open` takes them. */
function isWriting(flags) {
  if (typeof flags === "number") return (flags & (constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT)) !== 0;
  return typeof flags === "string" && /[wa+]/.test(flags);
}

/**
 * @param {unknown} place
 * @param {"read" | "sought" | "listed"} how
 * @param {(file: string) => boolean} isOwn
 * @param {Listeners["onRead"]} listener
 */
function tell(place, how, isOwn, listener) {
  const file = locate(place);
  if (file && !isOwn(file) && !`${file}/`.includes("/node_modules/")) listener(file, how);
}

/** @param {string[]} own Folders whose files nobody else uses. */
function isIn(own) {
  return (/** @type {string} */ file) =>
    [...own, "/dev", "/proc"].some((folder) => `${file}/`.startsWith(`${folder}/`));
}

/**
 * Tells of the paths that are looked for, and of the folders that are listed.
 * @param {string[]} own
 * @param {Listeners["onRead"]} listener
 */
function watchLookups(own, listener) {
  const isOwn = isIn(own);
  for (const [owner, suffix] of FLAVOURS) {
    for (const name of LOOKS) before(owner, name + suffix, (place) => tell(place, "sought", isOwn, listener));
    for (const name of LISTINGS) before(owner, name + suffix, (place) => tell(place, "listed", isOwn, listener));
  }
  syncBuiltinESMExports();
}

/**
 * @param {(file: string) => boolean} isOwn
 * @param {Listeners} listeners
 */
function watchFiles(isOwn, listeners) {
  const change = (/** @type {string} */ verb, /** @type {unknown} */ place) => {
    let file = locate(place);
    if (!verb || !file || isOwn(file) || (verb === "create" && existsSync(file))) return;
    // The first of the folders that a recursive call makes.
    while (verb === "create" && !existsSync(resolve(file, ".."))) file = resolve(file, "..");
    listeners.onAct(verb, file);
  };
  for (const [owner, suffix] of FLAVOURS) {
    for (const [name, verbs] of Object.entries(CHANGES)) {
      before(owner, name + suffix, (...places) => verbs.forEach((verb, index) => change(verb, places[index])));
    }
    before(owner, `open${suffix}`, (place, flags) => {
      if (isWriting(flags)) change("write", place);
      if (!/^[wa]/.test(flags)) tell(place, "read", isOwn, listeners.onRead);
    });
    before(owner, `readFile${suffix}`, (place) => tell(place, "read", isOwn, listeners.onRead));
  }
}

/**
 * A port that the system chooses is this process's own.
 * @param {(file: string) => boolean} isOwn
 * @param {Listeners} listeners
 */
function watchPorts(isOwn, listeners) {
  /** When the system offered each port. @type {Map<number, bigint>} */
  const offers = new Map();
  /** The servers that have asked for a port, and have not yet said which they got. @type {Set<net.Server>} */
  const asking = new Set();
  const portOf = (/** @type {net.Server} */ server) => Number(Object(server.address()).port);
  before(net.Server.prototype, "listen", /** @this {net.Server} */ function (where) {
    const place = typeof where === "object" ? (where?.port ?? where?.path) : where;
    const offered = offers.get(Number(place));
    if (!place || typeof place === "function") {
      asking.add(this);
      this.prependOnceListener("listening", () => asking.delete(this) && offers.set(portOf(this), now()));
    } else if (!(offered && now() - offered < OFFER_NANOSECONDS) && !isOwn(String(place))) listeners.onAct("listen", Number(place) ? String(place) : String(locate(place)));
  });
  before(net.Socket.prototype, "connect", (where, host) => {
    const [first] = [where].flat();
    const port = Number(first?.port ?? first);
    const isOwnPort = offers.has(port) || [...asking].some((server) => portOf(server) === port);
    const named = first?.host ?? (typeof host === "string" ? host : "localhost");
    const address = port ? `${named}:${port}` : String(locate(first?.path ?? first));
    if (!isOwnPort && !isOwn(address)) listeners.onAct("connect", address);
  });
}

/**
 * @param {string[]} own Folders whose files nobody else uses.
 * @param {Listeners} listeners
 */
function watch(own, listeners) {
  const isOwn = isIn(own);
  watchLookups(own, listeners.onRead);
  threads.Worker = new Proxy(threads.Worker, {
    construct(...parts) {
      listeners.onThread();
      return Reflect.construct(...parts);
    },
  });
  watchFiles(isOwn, listeners);
  for (const name of SPAWNS) before(childProcess, name, () => listeners.onAct("start", ""));
  // What `util.promisify` makes of those goes past them.
  before(childProcess.ChildProcess.prototype, "spawn", () => listeners.onAct("start", ""));
  watchPorts(isOwn, listeners);
  syncBuiltinESMExports();
}

module.exports = { watch, watchLookups };
