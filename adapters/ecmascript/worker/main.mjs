// The coordinator's process: one test runner, which takes assignments from the adapter over standard input.
import { Socket } from "node:net";
import { Readable } from "node:stream";
import { Channel } from "./channel.cjs";
import { Coordinator, idOf } from "./coordinator.mjs";
import { describeError } from "./results.cjs";

/** @type {Channel<import("./protocol.js").Assignment, import("./protocol.js").ToAdapter>} */
const adapter = new Channel(new Socket({ fd: 0, readable: true, writable: true }));
// Standard input is the channel, so nothing else may open it.
Object.defineProperty(process, "stdin", { value: Readable.from([]) });
const { exit } = process;
/** @type {Record<string, () => Promise<{load: import("./protocol.js").Load}>>} */
const RUNNERS = {
  vitest: () => import("./vitest/workers.mjs"),
  jest: () => import("./jest/project.cjs"),
  mocha: () => import("./apart/runner.cjs"),
  "node:test": () => import("./apart/runner.cjs"),
};

/**
 * Whose fault `error` is: that of whoever threw it.
 * @param {any} error
 * @returns {import("./protocol.js").Problem}
 */
function problemOf(error) {
  const frames = String(error?.stack).split("\n");
  const thrower = frames.find((frame) => /^\s+at .*\//.test(frame) && !frame.includes("node:"));
  const isOurs = thrower?.includes(new URL(".", import.meta.url).pathname) && !thrower.includes(".timestamp-");
  return error?.problem ?? (isOurs ? "fault" : "project");
}

const settings = /** @type {import("./protocol.js").Settings} */ (/** @type {unknown} */ (await adapter.receive()));

/** Called once the runner's own code is loaded. */
async function waitIfEarly() {
  if (!settings.isEarly) return;
  await adapter.send({ event: "waiting", seconds: process.uptime() });
  if (!(await adapter.receive())) exit(0);
}

/**
 * An empty path stands for a test whose place is not known yet. `ending` gives it one test's time, and names none.
 * @type {import("./protocol.js").OnTest}
 */
const onTest = (file, path) =>
  void adapter.send(path?.length === 0 ? { event: "ending" } : { event: "test", id: idOf(file, path) });

try {
  const { load } = await RUNNERS[settings.runner]();
  const runner = await load(settings, onTest, waitIfEarly);
  const coordinator = new Coordinator(runner, settings, () => adapter.send({ event: "keep" }).then(() => adapter.receive()));
  process.on("SIGXCPU", () => coordinator.stop());
  await adapter.send({ event: "ready", warnings: runner.warnings, isSerial: runner.isSerial });
  for (let assignment; (assignment = await adapter.receive());) await adapter.send(await coordinator.work(assignment));
  await coordinator.close();
} catch (error) {
  await adapter.send({ event: "problem", problem: problemOf(error), detail: describeError(error).message });
}
exit(0);
