// Prints Node's version, and the instrumenter that a project would get.
import { findInstrumenter } from "./compat/instrumenters.mjs";

const [root, tools] = process.argv.slice(2);
console.log(JSON.stringify([process.versions.node, findInstrumenter({ root, tools })?.tool ?? null]));
