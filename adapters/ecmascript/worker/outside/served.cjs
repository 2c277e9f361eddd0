// The texts that Node's own loaders get in place of a module's file. They lie in a folder, where any process finds them.
"use strict";

const { createHash } = require("node:crypto");
const { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const SCRATCH = dirname(__dirname);
const FOLDER = join(SCRATCH, "served");
const placeOf = (/** @type {string} */ file) => join(FOLDER, createHash("sha256").update(file).digest("hex"));

/** @param {string} file */
function isProjects(file) {
  return file.startsWith("/") && !file.includes("/node_modules/") && !file.startsWith(`${SCRATCH}/`);
}

/** @param {Record<string, string>} texts They take the place of all that was served before. */
function serve(texts) {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
  for (const [file, text] of Object.entries(texts)) {
    // ts-node would complain of the marks, and of a mutant's types.
    const isTyped = /\.[cm]?tsx?$/.test(file);
    writeFileSync(placeOf(file), isTyped ? text.replace(/^(\ufeff?#!.*\n)?/, "$1// @ts-nocheck\n") : text);
  }
}

/** @param {string} file */
function servedText(file) {
  return existsSync(placeOf(file)) ? readFileSync(placeOf(file), "utf8") : undefined;
}

module.exports = { SCRATCH, isProjects, serve, servedText };
