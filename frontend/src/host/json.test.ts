import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { parseExactly } from "./json";

// Browsers tell a reviver the source of each value. Node 20 does so only behind this flag.
if (!("rawJSON" in JSON)) setFlagsFromString("--harmony-json-parse-with-source");
const parseWithSource: typeof JSON.parse = runInNewContext("JSON.parse");
const parse = JSON.parse;

function parseWithoutSource(text: string, reviver: (key: string, value: unknown) => unknown) {
  return parse(text, (key, value) => reviver(key, value));
}

test("a whole number beyond 2**53 keeps its digits", (t) => {
  t.mock.method(JSON, "parse", parseWithSource);
  const { id, list } = parseExactly('{"id": 9007199254740993, "list": [-9223372036854775807]}');
  assert.equal(String(id), "9007199254740993");
  assert.equal(id.toLocaleString("en-US"), "9,007,199,254,740,993");
  assert.equal(String(list[0]), "-9223372036854775807");
});

test("in arithmetic it counts as the nearest double", (t) => {
  t.mock.method(JSON, "parse", parseWithSource);
  assert.equal(parseExactly("[9007199254740993]")[0] / 2, 2 ** 52);
});

test("the values beside it stay plain", (t) => {
  t.mock.method(JSON, "parse", parseWithSource);
  const [, ...rest] = parseExactly('[9007199254740993, 9007199254740991, 1e300, 0.5, "7", null]');
  assert.deepEqual(rest, [9007199254740991, 1e300, 0.5, "7", null]);
});

test("a browser that does not tell the source marks the number as rounded", (t) => {
  t.mock.method(JSON, "parse", parseWithoutSource);
  assert.equal(String(parseExactly("[9007199254740993]")[0]), "≈9007199254740992");
});
