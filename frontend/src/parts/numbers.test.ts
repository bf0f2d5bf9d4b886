import assert from "node:assert/strict";
import { test } from "node:test";
import { decimal, elementCount, exact, exactList } from "./numbers";

test("a decimal has four digits, and keeps every whole digit", () => {
  assert.deepEqual([0.123456, -12.3456, 123456.7, 2].map(decimal), [
    "0.1235",
    "-12.35",
    "123457",
    "2",
  ]);
});

test("a number too large to be exact does not look exact", () => {
  assert.equal(decimal(2 ** 60), "1.153e+18");
});

test("NaN passes through, and a missing value is blank", () => {
  assert.deepEqual(["NaN", null].map(decimal), ["NaN", ""]);
});

test("only a float32 loses the digits that widening gave it", () => {
  assert.equal(exact(Math.fround(0.1), "float32"), "0.1");
  assert.equal(exact(Math.fround(0.1), "float64"), "0.10000000149011612");
});

test("neighbouring float32 values stay apart", () => {
  assert.equal(exact(1 + 2 ** -23, "float32"), "1.0000001");
});

test("negative zero keeps its sign", () => {
  assert.equal(exact(-0, "float32"), "-0");
});

test("the string NaN is quoted, and the number NaN is not", () => {
  assert.equal(exact("NaN", "string"), '"NaN"');
  assert.equal(exact("NaN", "float32"), "NaN");
});

test("a list ends in an ellipsis only if the tensor has more", () => {
  assert.equal(exactList([1, 2], "int32"), "1, 2");
  assert.equal(exactList([1, 2], "int32", 3), "1, 2, …");
});

test("a scalar has one element, and an empty tensor none", () => {
  assert.deepEqual([[], [2, 3], [2, 0]].map(elementCount), [1, 6, 0]);
});
