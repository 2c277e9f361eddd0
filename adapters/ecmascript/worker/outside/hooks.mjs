// The module hooks that give the served texts to `import`.
import { fileURLToPath } from "node:url";
import { LOADED, append } from "./notes.cjs";
import { isProjects, servedText } from "./served.cjs";

let notes = "";

/** @param {string} file */
export function initialize(file) {
  notes = file;
}

/** @type {import("node:module").LoadHook} */
export async function load(url, context, next) {
  const loaded = await next(url, context);
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  // With no source, it is left to `require`.
  if (!isProjects(file) || !loaded.source) return loaded;
  append(notes, LOADED + file);
  return { ...loaded, source: servedText(file) ?? loaded.source };
}
