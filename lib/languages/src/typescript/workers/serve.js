// The loop of a worker: for each line that it reads, it answers with what its tool's command would
// print. Node loads a worker ahead of the tool's own script, whose place it then takes.
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const readline = require("node:readline");

/** @typedef {{ status: number, stdout: string, stderr: string }} Output */

/**
 * Gives the folder of the tool's package, and keeps its script from running. Any other script is
 * ended, so that lsphook runs the command itself.
 * @param {string} name
 * @returns {string}
 */
function takeOver(name) {
  process.env.NODE_OPTIONS = process.env.LSPHOOK_NODE_OPTIONS ?? "";
  const folder = path.resolve(fs.realpathSync(process.argv[1]), "../..");
  const manifest = path.join(folder, "package.json");
  if (!fs.existsSync(manifest) || require(manifest).name !== name) process.exit();
  Object.assign(Module, { runMain() {} });
  return folder;
}

/**
 * `check` gives nothing if a new process must answer.
 * @param {() => Output | undefined | Promise<Output | undefined>} check
 */
async function serve(check) {
  const write = process.stdout.write.bind(process.stdout);
  // A longer delay would overflow the timer.
  const idleMs = Math.min(Number(process.env.LSPHOOK_IDLE_SECONDS) * 1000, 2 ** 31 - 1);
  let timer;
  for await (const _ of readline.createInterface({ input: process.stdin })) {
    clearTimeout(timer);
    const output = await check();
    if (!output) break;
    await new Promise((resolve) => write(`\nlsphook-answer ${JSON.stringify(output)}\n`, resolve));
    timer = setTimeout(() => process.exit(), idleMs);
  }
  process.exit();
}

/**
 * Differs after any write to the file.
 * @param {string} file
 * @returns {string}
 */
function stampOf(file) {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : "";
}

// A worker may replace the one in `fs`.
const { statSync } = fs;

module.exports = { serve, stampOf, takeOver };
