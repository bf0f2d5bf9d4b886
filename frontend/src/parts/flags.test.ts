import assert from "node:assert/strict";
import { test } from "node:test";
import { piecesOf } from "./flags";

const pieces = (message: string) => piecesOf(message).filter((piece) => piece !== "");

test("a flag becomes the control that stands for it", () => {
  assert.deepEqual(pieces("Pass --signature."), ["Use ", { control: { label: "Signature" } }, "."]);
});

test("a switch of Convert carries its key", () => {
  assert.deepEqual(pieces("--clear-devices"), [
    { control: { label: "Clear devices", converts: "clear_devices" } },
  ]);
});

test("a flag without a control becomes a command", () => {
  assert.deepEqual(pieces("--trust"), [{ command: { rest: "--trust" } }]);
  assert.deepEqual(pieces("--sample"), [{ command: { name: "freeze", rest: "--sample FILE" } }]);
});

test("another program's flag stays text", () => {
  assert.deepEqual(pieces("or pass --saved_model_tags"), ["or pass ", "--saved_model_tags"]);
});

test("a flag inside a name is no flag", () => {
  assert.deepEqual(pieces('No node "a --trust".'), ["No node ", '"a --trust"', "."]);
  assert.deepEqual(pieces("layer--trust"), ["layer--trust"]);
});

test("a command drops its input and always names its output", () => {
  assert.deepEqual(pieces("`tb-modelview convert IN OUT --for tf:1.15`"), [
    { command: { name: "convert", rest: "OUT --for tf:1.15" } },
  ]);
  assert.deepEqual(pieces("`convert --refresh-op-list`"), [
    { command: { name: "convert", rest: "OUT --refresh-op-list" } },
  ]);
});

test("code with more than plain words is not offered as a command", () => {
  assert.deepEqual(pieces("`check --target a; b`"), [{ code: "check --target a; b" }]);
});
