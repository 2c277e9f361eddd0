// Comes before Yarn's Plug'n'Play. That knows each archive by its way from the project, on which a sandbox has links.
"use strict";

const fs = require("node:fs");

const { realpathSync } = fs;
/** @type {(path: any, options?: any) => any} */
const keepingArchives = (path, options) => (String(path).endsWith(".zip") ? path : realpathSync(path, options));
fs.realpathSync = Object.assign(keepingArchives, { native: realpathSync.native });
