import { createServer } from "node:net";
import os from "node:os";
import leftovers from "../residue/index.cjs";

const residue = new leftovers.Residue(true);

test("globals, variables, built-ins, listeners and timers are put back", async () => {
  const [{ cpus }, listeners] = [os, process.listenerCount("exit")];
  globalThis.LEFT_BEHIND = process.env.LEFT_BEHIND = "yes";
  delete os.cpus;
  process.on("exit", () => {});
  const timer = setInterval(() => {}, 1000).unref();
  expect(await residue.putBack()).toBeUndefined();
  expect(["LEFT_BEHIND" in globalThis, process.env.LEFT_BEHIND, os.cpus]).toEqual([false, undefined, cpus]);
  expect([process.listenerCount("exit"), timer._destroyed]).toEqual([listeners, true]);
});

test("what loading a library does stays, and what came before it does not", async () => {
  globalThis.OF_TEST = 1;
  await residue.keeping(async () => (globalThis.OF_LIBRARY = 1));
  await residue.putBack();
  expect([globalThis.OF_TEST, globalThis.OF_LIBRARY]).toEqual([undefined, 1]);
});

test("what cannot be put back is named", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => server.once("listening", resolve));
  expect(await residue.putBack()).toMatch("a socket");
  server.close();
  expect(await residue.putBack()).toBeUndefined();
  Object.defineProperty(globalThis, "FOR_GOOD", { value: 1 });
  expect(await residue.putBack()).toBe("FOR_GOOD");
});
