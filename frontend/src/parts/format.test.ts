import assert from "node:assert/strict";
import { test } from "node:test";
import {
  bytes,
  compact,
  count,
  counted,
  date,
  kindName,
  shorten,
  tensorType,
  visible,
  visibleInLines,
} from "./format";

test("a count has separators, and a missing one is not zero", () => {
  assert.deepEqual([1234567, 0, null, undefined].map(count), [
    "1,234,567",
    "0",
    "unknown",
    "unknown",
  ]);
});

test("only one of a thing is singular", () => {
  assert.deepEqual(
    [0, 1, 2000].map((value) => counted(value, "node")),
    ["0 nodes", "1 node", "2,000 nodes"],
  );
});

test("sizes go in steps of a thousand, up to terabytes", () => {
  assert.deepEqual([null, 0, 999, 1000, 97_800_000, 2e15].map(bytes), [
    "",
    "0 B",
    "999 B",
    "1.0 kB",
    "97.8 MB",
    "2000.0 TB",
  ]);
  assert.deepEqual([12, 4_100_000_000].map(compact), ["12", "4.1 G"]);
});

test("an open size, an unknown rank and a scalar look different", () => {
  assert.equal(tensorType("float32", [-1, 0, 3]), "float32[?, 0, 3]");
  assert.equal(tensorType(null, null), "unknown[*]");
  assert.equal(tensorType("bool", []), "bool[]");
});

test("characters that cannot be seen are spelled out, and letters are kept", () => {
  assert.equal(visible("a\nb\u202ec\u200b"), "a\\nb\\u202ec\\u200b");
  assert.equal(visible("\u{e0041}"), "\\udb40\\udc41");
  assert.equal(visible("größe/層😀"), "größe/層😀");
});

test("a text of several lines keeps only its line breaks and tabs", () => {
  assert.equal(visibleInLines("a\n\tb\r"), "a\n\tb\\r");
});

test("a long name is cut in the middle and keeps more of its end", () => {
  assert.equal(shorten("abcdefghij", 10), "abcdefghij");
  assert.equal(shorten("abcdefghijk", 10), "abc…fghijk");
});

test("a cut never splits a character", () => {
  assert.equal(shorten("😀".repeat(9), 5), "😀…😀😀😀");
});

test("a date is read as seconds, and a missing one is blank", () => {
  const style = { dateStyle: "short", timeStyle: "short" } as const;
  const noon = new Date("2024-03-05T12:00:00Z").toLocaleString([], style);
  assert.equal(date(1_709_640_000), noon.replace(/\p{Cf}/gu, ""));
  assert.equal(date(null), "");
});

test("a kind without a name of its own is shown as it is", () => {
  assert.deepEqual(["saved_model", "other"].map(kindName), ["SavedModel", "other"]);
});
