import results from "../results.cjs";
import sealing from "../sealed.cjs";

/** A file as vitest describes it, with one suite of `tests`. */
function fileOf(tests, suiteResult) {
  const file = { name: "a.test.js", tasks: [] };
  const suite = { name: "suite", file, result: suiteResult };
  suite.tasks = tests.map((test) => ({ name: "same", mode: "run", location: { line: 1 }, suite, file, ...test }));
  file.tasks.push(suite);
  return [file, ...suite.tasks];
}

const passed = { result: { state: "pass" } };

test("tests with the same title are told apart by their place", () => {
  const described = results.describeTests(fileOf([passed, {}])[0], () => false);
  expect(described).toMatchObject([
    { path: [0, 0], titles: ["suite", "same"], status: "passed" },
    { path: [0, 1], titles: ["suite", "same"], status: "skipped" },
  ]);
});

test("a test whose suite's hook failed has failed, and its message has no colours", () => {
  const [file] = fileOf([passed], { state: "fail", errors: [{ name: "Error", message: "\u001b[31mno database" }] });
  expect(results.describeTests(file, () => false)[0].status).toBe("failed");
  expect(results.firstError(file).message).toBe("Error: no database");
});

test("a failure is described even if its values are objects with no prototype", () => {
  const bare = Object.assign(Object.create(null), { size: 1 });
  expect(results.describeError({ name: "AssertionError", message: "no", actual: bare }).actual).toContain("size: 1");
  expect(results.describeError(bare).message).toContain("size: 1");
});

describe("a sealed test", () => {
  function isKeptFromRunning(tests, isFiltered) {
    const [file, first] = fileOf(tests);
    const sealed = new sealing.SealedTests([]);
    sealed.collected(file, isFiltered);
    return sealed.wasKeptFromRunning(first, "skipped");
  }

  test("may be skipped by its author, and by nobody else", () => {
    expect(isKeptFromRunning([{ mode: "skip" }], false)).toBe(false);
    expect(isKeptFromRunning([{ mode: "run" }], false)).toBe(true);
    expect(isKeptFromRunning([{ mode: "skip" }], true)).toBe(true);
    expect(isKeptFromRunning([{ mode: "skip" }, { location: undefined }], false)).toBe(true);
  });

  test.each([false, true])("that throws has passed only if it was meant to fail (%s)", async (fails) => {
    const [file, first] = fileOf([{ fails }]);
    const sealed = new sealing.SealedTests([]);
    sealed.collected(file, false);
    await expect(sealed.run(first, () => Promise.reject(new Error("wrong")))).rejects.toThrow("wrong");
    expect(sealed.wasKeptFromRunning(first, "passed")).toBe(!fails);
  });
});
