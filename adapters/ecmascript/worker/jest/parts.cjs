// Jest takes its sequencer, runner, reporter and runtime by the paths of modules. This makes a module of a class.
"use strict";

const { writeFileSync } = require("node:fs");

/** @type {unknown[]} */
const parts = [];

/**
 * @param {string} folder
 * @param {unknown} part
 */
function asModule(folder, part) {
  const index = parts.push(part) - 1;
  const file = `${folder}/part-${index}.cjs`;
  writeFileSync(file, `module.exports = require(${JSON.stringify(__filename)}).parts[${index}];`);
  // Once it is loaded, Jest gives it to none of the project's transformers.
  require(file);
  return file;
}

module.exports = { asModule, parts };
