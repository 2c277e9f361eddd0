import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import stop from "../stopping.cjs";

let scratch, stopping;
const ask = (manner) => writeFileSync(`${scratch}/stop`, manner);

/** Loops as a mutated module does, for longer than the time between two looks at the file. */
function loop() {
  for (const end = Date.now() + 60; Date.now() < end;) stopping.step();
  for (let turn = 0; turn < 100; turn += 1) stopping.step();
}

beforeEach(() => {
  scratch = mkdtempSync(`${tmpdir()}/stopping-`);
  stopping = new stop.Stopping(scratch);
  return () => rmSync(scratch, { recursive: true });
});

test.each([loop, () => new Promise(() => {})])("a body that loops or waits is broken off (%#)", async (body) => {
  await expect(stopping.run(() => (ask("gently"), body()))).rejects.toThrow("sm stopped this test");
});

test("a hook is broken off only at a limit, and the teardown after it is not", () => {
  ask("gently");
  expect(loop).not.toThrow();
  ask("limit");
  expect(loop).toThrow("sm stopped this test");
  expect(loop).not.toThrow();
});
