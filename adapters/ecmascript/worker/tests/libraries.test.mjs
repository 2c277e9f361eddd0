import externals from "../vitest/libraries.cjs";

test("a library's hooks go once to each file that imports it, and count as withheld from the others", async () => {
  const on = vi.fn();
  const suite = { on };
  const libraries = new externals.Libraries({ keeping: (load) => load() }, () => suite);
  await libraries.import("library", async () => suite.on("afterEach", "clean up"));
  expect(libraries.endFile()).toEqual({ given: 1, withheld: 0 });
  expect(libraries.endFile()).toEqual({ given: 0, withheld: 1 });
  await libraries.import("library", async () => {});
  await libraries.import("library", async () => {});
  expect(on.mock.calls).toEqual([0, 1].map(() => ["afterEach", "clean up"]));
});
