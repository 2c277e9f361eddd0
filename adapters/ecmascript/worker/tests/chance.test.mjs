import { afterEach, expect, test } from "vitest";
import { Chance } from "../chance.cjs";

const { random } = Math;
afterEach(() => void (Math.random = random));

function draw(seed, place) {
  const chance = new Chance();
  chance.install();
  chance.restart(seed, place);
  return Array.from({ length: 1000 }, () => Math.random());
}

test("one seed gives one test the same numbers, and another test others", () => {
  expect(draw("seed", [0])).toEqual(draw("seed", [0]));
  expect(draw("seed", [0])).not.toEqual(draw("seed", [1]));
  expect(draw(null, [0])).not.toEqual(draw(null, [0]));
});

test("the numbers spread from 0 to 1", () => {
  const tenths = new Set(draw("seed", "file").map((number) => Math.floor(number * 10)));
  expect([...tenths].toSorted()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
});
