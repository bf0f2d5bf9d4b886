import assert from "node:assert/strict";
import { test } from "node:test";
import { decades, percent } from "./errorScale";

test("the axis encloses every error, even none and an infinite one", () => {
  assert.deepEqual(decades([0.02, 0.3]), [-2, -1, 0]);
  assert.deepEqual(decades([0, 0]), [-8, -7, -6]);
  assert.equal(decades([0.01, "Infinity"]).at(-1), 3);
});

test("an error is a share with two digits", () => {
  assert.deepEqual([0, 0.01234, 2.5, 3e-7, "Infinity"].map(percent), [
    "0%",
    "1.2%",
    "250%",
    "3e-5%",
    "∞",
  ]);
});
