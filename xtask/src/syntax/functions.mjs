// functions.mjs PACKAGES FOLDER: prints the names of each file's functions as JSON, by TypeScript's own parser.
// It lists those that are declared, and those that are the whole value of a variable or a field.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [packages, folder] = process.argv.slice(2);
/** @type {any} */
const ts = createRequire(`${packages}/`)("typescript");

/**
 * @param {any} node
 * @returns {string | undefined}
 */
function nameOf(node) {
  if (!ts.isFunctionLike(node) || !node.body) return undefined;
  if (ts.isConstructorDeclaration(node)) return "constructor";
  const isValue = ts.isArrowFunction(node) || ts.isFunctionExpression(node);
  const holder = isValue ? node.parent : node;
  const isHolder =
    ts.isVariableDeclaration(holder) || ts.isPropertyAssignment(holder) || ts.isPropertyDeclaration(holder);
  return (!isValue || isHolder) && holder.name && ts.isMemberName(holder.name) ? holder.name.getText() : undefined;
}

/** @type {Record<string, string[]>} */
const found = {};
for (const file of readdirSync(folder)) {
  /** @type {string[]} */
  const names = (found[file] = []);
  const visit = (/** @type {any} */ node) => {
    const name = nameOf(node);
    if (name) names.push(name);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(file, readFileSync(`${folder}/${file}`, "utf8"), ts.ScriptTarget.Latest, true));
}
console.log(JSON.stringify(found));
