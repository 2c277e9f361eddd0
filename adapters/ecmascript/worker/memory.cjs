// How much memory this process holds.
"use strict";

const { setFlagsFromString } = require("node:v8");
const { runInNewContext } = require("node:vm");

const GARBAGE_BYTES = 100 << 20;
const { memoryUsage, resourceUsage } = process;
let afterCollecting = 0;
/** @type {(() => void) | undefined} */
let collect;

/** Without `/proc`, Node cannot say what it holds now, so this gives the most that it has held. */
function residentBytes() {
  try {
    return memoryUsage.rss();
  } catch {
    return resourceUsage().maxRSS * 1024;
  }
}

/** V8 is slow to free a realm, and the adapter replaces a process that has grown. */
function collectGarbageIfGrown() {
  if (residentBytes() < afterCollecting + GARBAGE_BYTES) return;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
    setFlagsFromString("--no-expose-gc");
  }
  collect?.();
  afterCollecting = residentBytes();
}

module.exports = { collectGarbageIfGrown, residentBytes };
