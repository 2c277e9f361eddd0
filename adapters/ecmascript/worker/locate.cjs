// Prints the version and the folder of the package that its first argument names. Its second is Yarn's `.pnp.cjs`.
"use strict";

require(process.argv[2]).setup();
const manifest = require.resolve(`${process.argv[1]}/package.json`, { paths: [process.cwd()] });
console.log(JSON.stringify([require(manifest).version, require("node:path").dirname(manifest)]));
