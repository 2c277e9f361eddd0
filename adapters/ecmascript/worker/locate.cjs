// Prints the version and the folder of the package that its argument names.
"use strict";

const manifest = require.resolve(`${process.argv[1]}/package.json`, { paths: [process.cwd()] });
console.log(JSON.stringify([require(manifest).version, require("node:path").dirname(manifest)]));
