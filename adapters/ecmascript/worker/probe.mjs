// Prints Node's version, and the instrumenter that a project would get.
import { findInstrumenter } from "./compat/instrumenters.mjs";

const [tools, ...homes] = process.argv.slice(2);
console.log(JSON.stringify([process.versions.node, findInstrumenter({ homes, tools })?.tool ?? null]));
