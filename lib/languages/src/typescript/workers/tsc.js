// Runs tsc's own incremental compilation again and again, and parses only the files that changed.
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { serve, stampOf, takeOver } = require("./serve.js");

/** @typedef {import("./serve.js").Output} Output */

/** @type {Map<string, { key: string, source: object }>} */
let parsed = new Map();
let parsedWith = "";

/**
 * @param {any} ts
 * @returns {Output | undefined}
 */
function check(ts) {
  const given = ts.parseCommandLine(process.argv.slice(2), ts.sys.readFile);
  if (given.errors.length > 0 || given.fileNames.length > 0 || !ts.performIncrementalCompilation) {
    return undefined;
  }
  let file = given.options.project ?? ts.findConfigFile(process.cwd(), ts.sys.fileExists);
  if (file && ts.sys.directoryExists(file)) file = path.join(file, "tsconfig.json");
  const overrides = ts.convertToOptionsWithAbsolutePaths(given.options, path.resolve);
  const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
  const config = file && ts.getParsedCommandLineOfConfigFile(path.resolve(file), overrides, reader);
  if (!config) return undefined;

  let stdout = "";
  const system = { ...ts.sys, write: (/** @type {string} */ text) => (stdout += text) };
  const status = ts.performIncrementalCompilation({
    host: cachingHost(ts, config.options, system),
    system,
    rootNames: config.fileNames,
    options: config.options,
    configFileParsingDiagnostics: ts.getConfigFileParsingDiagnostics(config),
    projectReferences: config.projectReferences,
  });
  return { status, stdout, stderr: "" };
}

/**
 * Imports are resolved afresh in each run, so only a file's own text and the options bear on its tree.
 * @param {any} ts
 * @param {object} options
 * @param {object} system
 * @returns {object}
 */
function cachingHost(ts, options, system) {
  const earlier = parsedWith === JSON.stringify(options) ? parsed : new Map();
  parsedWith = JSON.stringify(options);
  parsed = new Map();
  const host = ts.createIncrementalCompilerHost(options, system);
  host.jsDocParsingMode = ts.JSDocParsingMode?.ParseForTypeErrors;
  // Otherwise the first edit of each file has all that imports it checked again.
  host.disableUseFileVersionAsSignature = true;
  const parse = host.getSourceFile;
  host.getSourceFile = (/** @type {string} */ file, /** @type {any} */ how, /** @type {unknown[]} */ ...rest) => {
    const key = `${stampOf(file)} ${how.impliedNodeFormat}`;
    const known = earlier.get(file);
    const source = known?.key === key ? known.source : parse(file, how, ...rest);
    if (source) parsed.set(file, { key, source });
    return source;
  };
  return host;
}

if (isMainThread) {
  const ts = require(path.join(takeOver("typescript"), "lib/typescript.js"));
  serve(() => check(ts));
}
