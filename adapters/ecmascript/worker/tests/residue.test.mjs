import leftovers from "../residue.cjs";

test("a new global, a changed variable and a timer are each found, until they are put back", () => {
  const residue = new leftovers.Residue();
  expect(residue.find()).toBeUndefined();
  for (const holder of [globalThis, process.env]) {
    holder.LEFT_BEHIND = "yes";
    expect(residue.find()).toBe("LEFT_BEHIND");
    delete holder.LEFT_BEHIND;
  }
  const timer = setInterval(() => {}, 1000).unref();
  expect(residue.find()).toBe("a timer");
  clearInterval(timer);
  expect(residue.find()).toBeUndefined();
});
