// How much memory this process holds.
"use strict";

const { memoryUsage, resourceUsage } = process;

/** Without `/proc`, Node cannot say what it holds now, so this gives the most that it has held. */
function residentBytes() {
  try {
    return memoryUsage.rss();
  } catch {
    return resourceUsage().maxRSS * 1024;
  }
}

module.exports = { residentBytes };
