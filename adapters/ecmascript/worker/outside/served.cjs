// The texts that Node's own loaders get in place of a module's file. They lie in a folder, where any process finds them.
"use strict";

const { createHash } = require("node:crypto");
const { existsSync, mkdirSync, readFileSync, readdirSync, unlinkSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const SCRATCH = dirname(__dirname);
const FOLDER = join(SCRATCH, "served");
const placeOf = (/** @type {string} */ file) => join(FOLDER, createHash("sha256").update(file).digest("hex"));

/** @param {string} file */
function isProjects(file) {
  return file.startsWith("/") && !file.includes("/node_modules/") && !file.startsWith(`${SCRATCH}/`);
}

/**
 * `text`, which a compiler then takes without checking its types. It would complain of the marks, and of a mutant.
 * @param {string} file
 * @param {string} text
 */
function unchecked(file, text) {
  return /\.[cm]?tsx?$/.test(file) ? text.replace(/^(\ufeff?#!.*\n)?/, "$1// @ts-nocheck\n") : text;
}

/** @param {Record<string, string>} texts They take the place of all that was served before. */
function serve(texts) {
  mkdirSync(FOLDER, { recursive: true });
  for (const name of readdirSync(FOLDER)) unlinkSync(join(FOLDER, name));
  for (const [file, text] of Object.entries(texts)) writeFileSync(placeOf(file), unchecked(file, text));
}

/** @param {string} file */
function servedPlace(file) {
  return existsSync(placeOf(file)) ? placeOf(file) : undefined;
}

/** @param {string} file */
function servedText(file) {
  const place = servedPlace(file);
  return place && readFileSync(place, "utf8");
}

module.exports = { SCRATCH, isProjects, serve, servedPlace, servedText, unchecked };
