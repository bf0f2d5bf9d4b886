import assert from "node:assert/strict";
import { test } from "node:test";
import type { Scene } from "../../results.gen";
import { placeLabels } from "./labels";
import { arrange } from "./layout/arrange";
import { node, sceneOf } from "./scenes.test-data";

const drawingOf = (scene: Scene) => ({ scene, layout: arrange(scene) });

test("edges that carry one tensor share one label", () => {
  const drawing = drawingOf(sceneOf([node("a"), node("b"), node("c")], "a b", "a c"));
  assert.equal(placeLabels(drawing, ["[4]", "[4]"]).flat().length, 1);
});

test("each operand's number is nearest to its own arrow", () => {
  const drawing = drawingOf(sceneOf([node("a"), node("b"), node("c")], "a c 1", "b c 0"));
  const arrows = drawing.layout.paths.map((path) => path.at(-1)?.x ?? 0);
  const labels = placeLabels(drawing).flat();
  assert.deepEqual(
    labels.map((label) => label.text),
    ["1", "0"],
  );
  labels.forEach(({ x }, own) => {
    const distances = arrows.map((arrow) => Math.abs(arrow - x - 3));
    assert.equal(distances.indexOf(Math.min(...distances)), own);
  });
});

test("a label goes right of its edge, then left, and is otherwise left out", () => {
  const scene = sceneOf([], "a z", "b z", "c z");
  const paths = scene.edges.map(() => [
    { x: 100, y: 0 },
    { x: 100, y: 50 },
  ]);
  const layout = { width: 200, height: 100, boxes: new Map(), paths };
  const labels = placeLabels({ scene, layout }, ["[1]", "[2]", "[3]"]).flat();
  assert.deepEqual(
    labels.map((label) => (label.x > 100 ? "right" : "left")),
    ["right", "left"],
  );
});
