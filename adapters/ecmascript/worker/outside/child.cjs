// The first thing to run in a Node process or a thread that a test has started.
"use strict";

const { isMainThread, parentPort } = require("node:worker_threads");
const { protect } = require("../guard.cjs");
const { marks } = require("../marks.cjs");
const { serveToChildren, takeParent } = require("./children.cjs");
const { serveToImport, serveToRequire } = require("./loaders.cjs");
const { LOADED, append } = require("./notes.cjs");
const { SCRATCH } = require("./served.cjs");

/** @param {import("./children.cjs").Parent} parent */
function start(parent) {
  const told = new Set();
  // It may be killed at any moment, so it keeps nothing for the end.
  const tell = (/** @type {string} */ line) => {
    if (told.has(line)) return;
    told.add(line);
    append(parent.notes, line);
    if (line.startsWith("r")) marks.hear(line);
  };
  marks.install(globalThis, tell);
  serveToRequire((file) => tell(LOADED + file));
  serveToImport(parent.notes);
  serveToChildren(() => parent);
  protect([SCRATCH]);
}

const parent = takeParent();
// The thread that runs module hooks has no port.
if (parent && (isMainThread || parentPort)) start(parent);
