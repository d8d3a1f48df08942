// lsphook for OpenCode: hands each tool call to lsphook's hooks, and their reports to the model.
// `lsphook install` writes this file and `lsphook uninstall` removes it.
// A hook that is missing, slow or broken never fails a tool call.

import { execFile } from "node:child_process";
import { join } from "node:path";

const HOOKS_DIR = "@HOOKS_DIR@";
/** Above every budget that the hooks keep by themselves. */
const TIMEOUT_MS = 120_000;

/**
 * @typedef {{ sessionID: string, tool?: string, parentID?: string, repeated?: boolean }} Input
 * @typedef {{ type: string, text?: string }} Part
 * @typedef {{ agent?: string, model?: object, variant?: string }} Voice
 * @typedef {{ sessionID?: string, info?: { id: string, parentID?: string } }} Properties
 * @typedef {object} Sessions
 * @property {(request: object) => Promise<{ data?: { parentID?: string } }>} get
 * @property {(request: object) => Promise<unknown>} promptAsync
 */

/** @param {{ directory: string, client: { session: Sessions } }} context */
export const Lsphook = async ({ directory, client }) => {
  /**
   * Runs a hook binary, and resolves to its text for the model.
   * @type {(binary: string, hook: string, input: Input, output?: object) => Promise<string>}
   */
  const run = (binary, hook, input, output) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: TIMEOUT_MS };
      const args = ["--harness", "opencode"];
      const child = execFile(join(HOOKS_DIR, binary), args, options, (_error, stdout) => {
        try {
          resolve(JSON.parse(stdout).text ?? "");
        } catch {
          resolve("");
        }
      });
      child.stdin?.on("error", () => resolve(""));
      child.stdin?.end(JSON.stringify({ hook, cwd: directory, input, output }));
    });

  /**
   * What each session's start had to say. It goes out with the session's next tool result.
   * @type {Map<string, Promise<string>>}
   */
  const greetings = new Map();

  /**
   * The turn that each session is in. One that fails or is interrupted is dropped from here.
   * @type {Map<string, { voice: Voice, repeated: boolean }>}
   */
  const turns = new Map();
  /** @type {Set<string>} Sessions whose next message is ours. */
  const continuing = new Set();

  /**
   * No callback can hold a turn open, so errors that still stand start another.
   * @param {string} sessionID
   */
  const checkTurn = async (sessionID) => {
    const turn = turns.get(sessionID);
    if (!turns.delete(sessionID) || !turn) return;
    const path = { id: sessionID };
    // An idle subagent has already handed in its result.
    if ((await client.session.get({ path })).data?.parentID) return;
    const text = await run("on-stop", "session.idle", { sessionID, repeated: turn.repeated });
    if (!text) return;
    continuing.add(sessionID);
    const body = { ...turn.voice, parts: [{ type: "text", text }] };
    await client.session.promptAsync({ path, body });
  };

  return {
    /** @param {Input & Voice} message */
    "chat.message": async ({ sessionID, agent, model, variant }) => {
      const repeated = continuing.delete(sessionID);
      turns.set(sessionID, { voice: { agent, model, variant }, repeated });
    },

    /** @param {{ event: { type: string, properties: Properties } }} message */
    event: async ({ event: { type, properties } }) => {
      const sessionID = properties.sessionID ?? properties.info?.id;
      if (!sessionID) return;
      if (type === "session.created" || type === "session.compacted") {
        const input = { sessionID, parentID: properties.info?.parentID };
        greetings.set(sessionID, run("session-start", type, input));
      } else if (type === "session.error") {
        turns.delete(sessionID);
      } else if (type === "session.idle") {
        await checkTurn(sessionID).catch(() => continuing.delete(sessionID));
      } else if (type === "session.deleted") {
        greetings.delete(sessionID);
        await run("session-end", type, { sessionID });
      }
    },

    /** @type {(input: Input, output: object) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      await greetings.get(input.sessionID);
      if (input.tool !== "read") await run("on-write", "tool.execute.before", input, output);
    },

    /** @type {(input: Input, output: { output?: string, content?: Part[] }) => Promise<void>} */
    "tool.execute.after": async (input, output) => {
      const greeting = greetings.get(input.sessionID);
      greetings.delete(input.sessionID);
      const binary = input.tool === "read" ? "on-read" : "on-write";
      const texts = [await greeting, await run(binary, "tool.execute.after", input, output)];
      const text = texts.filter(Boolean).join("\n\n");
      if (!text) return;
      // An MCP tool's result is a list of parts.
      if (Array.isArray(output.content)) output.content.push({ type: "text", text });
      else output.output = `${output.output ?? ""}\n\n${text}`;
    },
  };
};
