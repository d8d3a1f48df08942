// Runs ESLint's own command line again and again, and has it lint only the files that an edit can
// reach. ESLint itself finds the files, applies the suppressions and gives the exit status.
const fs = require("node:fs");
const inspector = require("node:inspector");
const Module = require("node:module");
const path = require("node:path");
const url = require("node:url");
const { isMainThread } = require("node:worker_threads");
const reach = require("./reach.js");
const { serve, stampOf, takeOver } = require("./serve.js");

/**
 * @typedef {import("./serve.js").Output} Output
 * @typedef {object} Linted
 * @property {string | undefined} text The text that the result is for. It is missing if the result is stale.
 * @property {object} result
 * @property {Set<string>} read The other files that the parser and the rules looked at.
 */

const { readFileSync } = fs;
/** @type {Map<string, Linted>} */
const linted = new Map();
/** @type {Map<string, any>} The program of each file that was linted in this run. */
const freshPrograms = new Map();
/** @type {Map<string, string>} The stamps of the files that were read and not linted. */
const stamps = new Map();
/** @type {Set<string> | undefined} Set while a file is linted. */
let reading;

/** Plugins such as eslint-plugin-import open other files themselves. */
function watchReads() {
  for (const name of /** @type {const} */ (["readFileSync", "statSync"])) {
    const original = /** @type {Function} */ (fs[name]);
    const watching = (/** @type {unknown} */ file, /** @type {unknown[]} */ ...rest) => {
      if (typeof file === "string") reading?.add(path.resolve(file));
      return original(file, ...rest);
    };
    Object.assign(fs, { [name]: watching });
  }
  Module.syncBuiltinESMExports();
}

/** @param {any} Linter */
function rememberResults(Linter) {
  const lint = Linter.prototype.verifyAndFix;
  Linter.prototype.verifyAndFix = function (/** @type {string} */ text, /** @type {unknown} */ config, /** @type {any} */ options) {
    const file = options.filename;
    let known = linted.get(file);
    if (known?.text !== text) {
      reading = new Set();
      const result = lint.call(this, text, config, options);
      const program = this.getSourceCode()?.parserServices?.program;
      // A plugin that has cached a file does not open it again.
      const read = new Set([...(known?.read ?? []), ...reading]);
      reading = undefined;
      known = { text, result, read };
      linted.set(file, known);
      freshPrograms.set(file, program);
      if (program) reach.noteProgram(program);
    }
    return structuredClone(known?.result);
  };
}

/**
 * @param {any} cli
 * @returns {Promise<Output>}
 */
async function execute(cli) {
  const output = { status: 0, stdout: "", stderr: "" };
  for (const name of /** @type {const} */ (["stdout", "stderr"])) {
    process[name].write = (/** @type {unknown} */ text) => Boolean((output[name] += text));
  }
  output.status = await cli.execute(process.argv, null, true);
  return output;
}

/** @returns {string[]} The configuration, the plugins, and all else that has been loaded as code. */
function loadedScripts() {
  /** @type {string[]} */
  const names = Object.keys(require.cache);
  const session = new inspector.Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => names.push(params.url));
  session.post("Debugger.enable");
  session.disconnect();
  const files = names.map((name) => (name.startsWith("file:") ? url.fileURLToPath(name) : name));
  return files.filter((file) => path.isAbsolute(file));
}

/**
 * A file that has been written since `began` may have been read before that, so it counts as changed.
 * @param {Iterable<string>} files
 * @param {number} began
 */
function stampAll(files, began) {
  for (const file of files) {
    if (stamps.has(file)) continue;
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) stamps.set(file, stats && stats.ctimeMs > began ? "changed" : stampOf(file));
  }
}

/** @returns {string[]} */
function editedFiles() {
  const edited = [];
  for (const [file, { text }] of linted) {
    if (!fs.existsSync(file) || readFileSync(file, "utf8") !== text) edited.push(file);
  }
  return edited;
}

/**
 * Lints the edited files, which also brings the parser's programs up to date, and then all that
 * they reach.
 * @param {any} cli
 * @returns {Promise<Output | undefined>}
 */
async function check(cli) {
  for (const [file, stamp] of stamps) {
    if (stampOf(file) !== stamp) return undefined;
  }
  const began = Date.now();
  const isFirst = linted.size === 0;
  const edited = editedFiles();
  const before = edited.map((file) => reach.declarationsOf(reach.programOf(file), file));
  const wasGlobal = edited.some(reach.declaresGlobals);
  freshPrograms.clear();
  let output = await execute(cli);
  // The parser has not been shown a file that a processor splits, or that is now ignored.
  if (edited.some((file) => !freshPrograms.has(file))) return undefined;

  const isRedeclared = (/** @type {string} */ file, /** @type {number} */ index) =>
    before[index] === undefined || before[index] !== reach.declarationsOf(freshPrograms.get(file), file);
  const reached = reach.withImporters(edited.filter(isRedeclared));
  const isGlobal = wasGlobal || [...reached].some(reach.declaresGlobals);
  let isDone = true;
  for (const [file, known] of linted) {
    const hasReadEdit = edited.some((other) => other !== file && known.read.has(other));
    const isCurrent = edited.length === 1 && edited[0] === file;
    if (!isCurrent && (isGlobal || reached.has(file) || hasReadEdit)) {
      known.text = undefined;
      isDone = false;
    }
  }
  if (!isDone) output = await execute(cli);

  if (isFirst) stampAll(loadedScripts(), began);
  const others = [...reach.filesOfPrograms()].map((file) => path.resolve(file));
  for (const file of freshPrograms.keys()) others.push(...(linted.get(file)?.read ?? []));
  stampAll(others.filter((file) => !linted.has(file)), began);
  freshPrograms.clear();
  return output;
}

if (isMainThread) {
  const folder = takeOver("eslint");
  // typescript-eslint would otherwise take its programs for unchanging.
  process.env.TSESTREE_SINGLE_RUN = "false";
  watchReads();
  rememberResults(require(path.join(folder, "lib/linter")).Linter);
  const cli = require(path.join(folder, "lib/cli.js"));
  serve(() => check(cli));
}
