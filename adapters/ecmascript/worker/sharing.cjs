// Sees what code shares with the world outside its process: files, ports and other processes.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { basename, dirname, isAbsolute, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const threads = require("node:worker_threads");

// Tests may spy on any of these, and must not see this file's calls.
const { constants, existsSync, mkdirSync, rmdirSync } = fs;
const realpath = fs.realpathSync.native;
const currentFolder = process.cwd.bind(process);
const now = process.hrtime.bigint;

/** For this long, a test may close a port that the system has chosen and open it again. Later, another may have it. */
const OFFER_NANOSECONDS = 1e9;

/** For each function that changes the file that its first argument names, the guard's verb. */
const CHANGES = {
  appendFile: "write",
  chmod: "touch",
  chown: "touch",
  lchown: "touch",
  lutimes: "touch",
  mkdir: "create",
  rm: "remove-tree",
  rmdir: "remove-tree",
  truncate: "write",
  unlink: "remove",
  utimes: "touch",
  writeFile: "write",
};
/** The same, for those that change their second argument and take their first as the source. */
const TRANSFERS = { copyFile: "copy", cp: "copy", link: "copy", rename: "rename", symlink: "create" };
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
 * @property {(verb: string, file: string, source?: string) => void} onChange
 * @property {(file: string, how: "read" | "sought" | "listed") => void} onRead
 * @property {() => void} onSocket
 * @property {() => void} onProcess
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
 * The path with its links followed, as far as it exists.
 * @param {string} file
 * @returns {string}
 */
function real(file) {
  return existsSync(file) ? realpath(file) : entry(file);
}

/**
 * The real path of a directory entry, which may itself be a link.
 * @param {string} file
 */
function entry(file) {
  return resolve(real(dirname(file)), basename(file));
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
 * An open that must fail is not announced, or it would excuse somebody else's write.
 * @param {unknown} place
 * @param {unknown} flags
 */
function mustFail(place, flags) {
  const file = locate(place);
  const has = (/** @type {number} */ bit, /** @type {RegExp} */ letters) =>
    typeof flags === "number" ? (flags & bit) !== 0 : letters.test(String(flags));
  return file && existsSync(file) ? has(constants.O_EXCL, /x/) : !has(constants.O_CREAT, /[wa]/);
}

/**
 * A temporary folder has no name until it is made, so it is taken away, announced, and made again.
 * @param {any} owner
 * @param {string} name
 * @param {(folder: string) => void} announce
 */
function afterTemporaryFolder(owner, name, announce) {
  const remake = (/** @type {any} */ folder) => {
    rmdirSync(folder);
    announce(folder);
    mkdirSync(folder, 0o700);
    return folder;
  };
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      const callback = args.at(-1);
      if (typeof callback === "function") {
        const done = (/** @type {unknown} */ error, /** @type {string} */ folder) =>
          error ? callback(error) : callback(null, remake(folder));
        return Reflect.apply(target, self, [...args.slice(0, -1), done]);
      }
      const made = /** @type {any} */ (Reflect.apply(target, self, args));
      return made.then ? made.then(remake) : remake(made);
    },
  });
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
  const change = (
    /** @type {string} */ verb,
    /** @type {unknown} */ place,
    /** @type {unknown} */ from = undefined,
  ) => {
    const follow = ["write", "touch", "copy"].includes(verb) ? real : entry;
    const [file, source] = [locate(place), locate(from)].map((path) => path && follow(path));
    if (!file) return;
    const leavesProject = verb === "rename" && source && !isOwn(source);
    if (isOwn(file)) return void (leavesProject && listeners.onChange("remove-tree", source));
    listeners.onChange(verb === "rename" && !leavesProject ? "move-in" : verb, file, source);
  };
  for (const [owner, suffix] of FLAVOURS) {
    for (const [name, verb] of Object.entries(CHANGES)) {
      before(owner, name + suffix, (place, _data, options) => {
        if (!mustFail(place, options?.flag ?? "w")) change(verb, place);
      });
    }
    for (const [name, verb] of Object.entries(TRANSFERS)) {
      before(owner, name + suffix, (from, place) => change(verb, place, from));
    }
    before(owner, `open${suffix}`, (place, flags) => {
      if (isWriting(flags) && !mustFail(place, flags)) change("write", place);
      if (!/^[wa]/.test(flags)) tell(place, "read", isOwn, listeners.onRead);
    });
    before(owner, `readFile${suffix}`, (place) => tell(place, "read", isOwn, listeners.onRead));
    afterTemporaryFolder(owner, `mkdtemp${suffix}`, (folder) => change("create", folder));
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
    } else if (!(offered && now() - offered < OFFER_NANOSECONDS) && !isOwn(String(place))) listeners.onSocket();
  });
  before(net.Socket.prototype, "connect", (where) => {
    const [first] = [where].flat();
    const port = Number(first?.port ?? first);
    const isOwnPort = offers.has(port) || [...asking].some((server) => portOf(server) === port);
    if (!isOwnPort && !isOwn(String(first?.path))) listeners.onSocket();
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
  for (const name of SPAWNS) before(childProcess, name, () => listeners.onProcess());
  // What `util.promisify` makes of those goes past them.
  before(childProcess.ChildProcess.prototype, "spawn", () => listeners.onProcess());
  watchPorts(isOwn, listeners);
  syncBuiltinESMExports();
}

module.exports = { watch, watchLookups };
