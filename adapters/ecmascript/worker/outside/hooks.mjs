// The module hooks that give the served texts to `import`.
import { withServedSource } from "./loaders.cjs";

let notes = "";

/** @param {string} file */
export function initialize(file) {
  notes = file;
}

/** @type {import("node:module").LoadHook} */
export async function load(url, context, next) {
  return withServedSource(url, await next(url, context), notes);
}
