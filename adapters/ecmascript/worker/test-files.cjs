// Which test files are wanted, and what the adapter knows them by.
"use strict";

const { relative } = require("node:path");

/**
 * @param {import("./protocol.js").Settings} settings
 * @param {string | undefined} project What the runner calls the file's project.
 * @param {string} absolute
 * @returns {{project: string, file: string, absolute: string} | undefined} Nothing for a file that is not wanted.
 */
function nameFile({ root, home, tests, otherHomes }, project, absolute) {
  const holdsIt = (/** @type {string} */ place) => `${absolute}/`.startsWith(`${place}/`);
  if ((tests.length > 0 && !tests.some(holdsIt)) || otherHomes.some(holdsIt)) return undefined;
  const prefix = home === root ? "" : `${relative(root, home)}:`;
  return { project: prefix + (project ?? ""), file: relative(root, absolute), absolute };
}

/**
 * What the process that runs `file` is told.
 * @param {import("./protocol.js").Settings} settings
 * @param {import("./protocol.js").TestFile} file
 * @param {import("./protocol.js").Purpose} purpose
 * @returns {import("./protocol.js").FileAssignment}
 */
function assign({ skip, sealed, candidates, sandbox }, { project, file, absolute }, purpose, isNeedless = false) {
  const hasCandidates = Object.keys(candidates).length > 0;
  return { ...purpose, skip, sealed, isNeedless, hasCandidates, project, file, absolute, sandbox };
}

module.exports = { assign, nameFile };
