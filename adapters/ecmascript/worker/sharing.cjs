// Sees what code shares with the world outside its process: files, ports and other processes.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { basename, dirname, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const { existsSync, readdirSync, realpathSync, statSync, writeFileSync } = fs;

/** For each function that changes files, the positions of the paths that it changes. */
const CHANGES = {
  appendFile: [0],
  chmod: [0],
  copyFile: [1],
  cp: [1],
  createWriteStream: [0],
  link: [1],
  mkdir: [0],
  rename: [0, 1],
  rm: [0],
  rmdir: [0],
  symlink: [1],
  truncate: [0],
  unlink: [0],
  writeFile: [0],
};
const SPAWNS = ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"];

/**
 * @typedef {object} Listeners Each is called before the thing happens.
 * @property {(file: string) => void} onWrite
 * @property {(file: string) => void} onRead
 * @property {() => void} onSocket
 * @property {() => void} onProcess
 */

/**
 * @param {any} owner
 * @param {string} name
 * @param {(...args: any[]) => void} listener
 */
function before(owner, name, listener) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      listener(...args);
      return Reflect.apply(target, self, args);
    },
  });
}

/**
 * The path with its links followed, as far as it exists.
 * @param {string} file
 * @returns {string}
 */
function real(file) {
  return existsSync(file) ? realpathSync(file) : join(real(dirname(file)), basename(file));
}

/**
 * @param {unknown} place
 * @returns {string | undefined} Nothing for a file descriptor.
 */
function locate(place) {
  if (place instanceof URL && place.protocol === "file:") return fileURLToPath(place);
  return typeof place === "string" || Buffer.isBuffer(place) ? resolve(String(place)) : undefined;
}

/**
 * What a change to `file` can touch: the outermost folder that is still to be made, or all that is inside.
 * @param {string} file
 * @param {string} name
 * @returns {string[]}
 */
function touched(file, name) {
  if (!existsSync(file)) return existsSync(dirname(file)) ? [file] : [...touched(dirname(file), name), file];
  if (!statSync(file).isDirectory()) return [file];
  if (name === "mkdir") return [];
  return [file, ...readdirSync(file, { recursive: true, encoding: "utf8" }).map((inner) => join(file, inner))];
}

/**
 * @param {string[]} own Folders whose files nobody else uses.
 * @param {Listeners} listeners
 */
function watch(own, listeners) {
  const isOwn = (/** @type {string} */ file) =>
    [...own, "/dev", "/proc"].some((folder) => `${file}/`.startsWith(`${folder}/`));
  const write = (/** @type {unknown} */ place, /** @type {string} */ name) => {
    const file = locate(place);
    if (file && !isOwn(file) && !isOwn(real(file))) touched(real(file), name).forEach((one) => listeners.onWrite(one));
  };
  const read = (/** @type {unknown} */ place) => {
    const file = locate(place);
    if (file && !isOwn(file) && !file.includes("/node_modules/")) listeners.onRead(file);
  };
  const isWriting = (/** @type {unknown} */ flags) =>
    typeof flags === "number" ? (flags & 3) !== 0 : typeof flags === "string" && /[wa+]/.test(flags);

  for (const [owner, suffix] of /** @type {const} */ ([
    [fs, ""],
    [fs, "Sync"],
    [fs.promises, ""],
  ])) {
    for (const [name, positions] of Object.entries(CHANGES)) {
      before(owner, name + suffix, (...args) => positions.forEach((position) => write(args[position], name)));
    }
    before(owner, `open${suffix}`, (place, flags) => {
      if (isWriting(flags)) write(place, "open");
      if (!/[wa]/.test(flags)) read(place);
    });
    before(owner, `readFile${suffix}`, read);
  }
  for (const name of SPAWNS) before(childProcess, name, () => listeners.onProcess());
  let hasOwnPort = false;
  before(net.Server.prototype, "listen", (where) => {
    const place = typeof where === "object" ? (where?.port ?? where?.path) : where;
    if (!place || typeof place === "function") hasOwnPort = true;
    else if (!isOwn(String(place))) listeners.onSocket();
  });
  before(net.Socket.prototype, "connect", (where) => {
    if (!hasOwnPort && !isOwn(String([where].flat()[0]?.path))) listeners.onSocket();
  });
  syncBuiltinESMExports();
}

/**
 * Tells the adapter of `file`, and blocks until it has answered. The caller may be in the middle of
 * `writeFileSync`, so the question is a file in `folder`, and the answer is its removal.
 * @param {string} folder
 * @param {string} file
 */
function askToKeep(folder, file) {
  const question = join(folder, require("node:crypto").randomUUID());
  writeFileSync(question, `${file}\0`);
  const nothing = new Int32Array(new SharedArrayBuffer(4));
  while (existsSync(question)) Atomics.wait(nothing, 0, 0, 1);
}

module.exports = { askToKeep, watch };
