// Module hooks. They load Vite's bundled configuration from this folder, as if it lay in the project.
import { readFileSync } from "node:fs";
import { basename } from "node:path";

export const BUNDLE = /\.timestamp-\d+-[\da-z]+\.mjs$/;

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, next) {
  return BUNDLE.test(specifier) ? { url: specifier, format: "module", shortCircuit: true } : next(specifier, context);
}

/** @type {import("node:module").LoadHook} */
export function load(url, context, next) {
  // vitest 5's instrumenter has a parser that reads TypeScript, and no option that lets it.
  const [file, lang] = url.split("?sm-lang=");
  if (lang) {
    const source = readFileSync(new URL(file), "utf8").replace(/lang: *"jsx"/, `lang: "${lang}"`);
    return { format: "module", source, shortCircuit: true };
  }
  if (!BUNDLE.test(url)) return next(url, context);
  return { format: "module", source: readFileSync(new URL(basename(url), import.meta.url)), shortCircuit: true };
}
