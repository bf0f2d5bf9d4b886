import assert from "node:assert/strict";
import { test } from "node:test";
import type { Diff, LayerPair, SummaryRow } from "../../results.gen";
import { lines, runs } from "./runs";

const layer = (name: string | null) => (name ? ({ name } as SummaryRow) : null);
const pair = (old: string | null, now: string | null): LayerPair => ({
  old: layer(old),
  new: layer(now),
});
const rows = [pair("a", "a"), pair("b", "b"), pair("c", null), pair("d", "c"), pair(null, "e")];
const changes = {
  changed_layers: [{ name: "c", status: "removed", details: [], node: "c/Relu" }],
  weights: [{ status: "changed", layer: "b" }],
} as unknown as Diff;

test("a layer that takes the name of a removed one does not take its change", () => {
  const statuses = lines(rows, changes).map((line) => line.status);
  assert.deepEqual(statuses, ["same", "retrained", "removed", "same", "added"]);
});

test("retrained layers share a run with unchanged ones", () => {
  const lengths = runs(lines(rows, changes)).map((run) => run.lines.length);
  assert.deepEqual(lengths, [2, 1, 1, 1]);
});
