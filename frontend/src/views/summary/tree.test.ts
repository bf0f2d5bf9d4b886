import assert from "node:assert/strict";
import { test } from "node:test";
import type { Summary, SummaryRow } from "../../results.gen";
import { linesOf, treeOf } from "./tree";

function row(name: string, parameters: number): SummaryRow {
  return { name, kind: "", output_shapes: [], parameters, flops: 0, complete: true, path: name };
}

// A container that begins at the same row as the run of blocks in it.
const SUMMARY: Summary = {
  ...{
    signature: "",
    input_shapes: {},
    parameter_count: 7,
    flops: 0,
    complete: true,
    findings: [],
  },
  layers: [row("net/a/x", 1), row("net/a", 2), row("net/b/x", 1), row("net/b", 2), row("head", 1)],
  groups: [
    { total: row("net", 6), first_row: 0, row_count: 4 },
    { total: row("net/a", 3), first_row: 0, row_count: 2 },
    { total: row("net/b", 3), first_row: 2, row_count: 2 },
  ],
  repeats: [{ members: ["net/a", "net/b"], first_row: 0, rows_per_member: 2, depth: 1 }],
};

const shown = (...toggled: string[]) =>
  linesOf(treeOf(SUMMARY), new Set(toggled)).map(
    (line) => `${" ".repeat(line.depth)}${line.label} ${line.row.parameters}`,
  );

test("equal blocks start as one line with their subtotal", () => {
  assert.deepEqual(shown(), ["net 6", " a … b 6", "head 1"]);
});

test("an opened run lists every block, and the layers of the first", () => {
  const blocks = ["  a 3", "   x 1", "   (its own ops) 2", "  b 3"];
  assert.deepEqual(shown("net/a§repeat"), ["net 6", " a … b 6", ...blocks, "head 1"]);
});

test("a container closes", () => {
  assert.deepEqual(shown("net"), ["net 6", "head 1"]);
});
