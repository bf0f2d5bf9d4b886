import assert from "node:assert/strict";
import { test } from "node:test";
import type { Scene, SceneItem } from "../../results.gen";
import { HEADER, type Layout, type Rect, sizeOf } from "./geometry";
import { placeLabels } from "./labels";
import { arrange } from "./layout";

function node(id: string, parent = ""): SceneItem {
  return {
    id,
    parent,
    kind: "node",
    label: id,
    ops: ["Relu"],
    family: "",
    device: "",
    weights: [],
    node_count: 1,
    open: false,
    status: "",
  };
}

function openGroup(id: string, parent = ""): SceneItem {
  return { ...node(id, parent), kind: "group", open: true };
}

/** Each edge is written "source target". */
function sceneOf(items: SceneItem[], ...edges: string[]): Scene {
  return {
    root: "",
    breadcrumbs: [],
    items,
    edges: edges.map((edge) => {
      const [source = "", target = ""] = edge.split(" ");
      return { source, target, control: false, tensors: [], count: 1 };
    }),
    start: null,
    revealed: null,
    toggled: [],
    node_count: items.length,
    truncated: false,
  };
}

function boxOf(layout: Layout, id: string): Rect {
  const box = layout.boxes.get(id);
  assert.ok(box, `${id} has no box`);
  return box;
}

const right = (box: Rect) => box.x + box.width;
const bottom = (box: Rect) => box.y + box.height;

function overlap(a: Rect, b: Rect): boolean {
  return a.x < right(b) && b.x < right(a) && a.y < bottom(b) && b.y < bottom(a);
}

/** To within half a pixel, since edges end on a box's border. */
function holds(outer: Rect, inner: Rect): boolean {
  const holdsAcross = inner.x > outer.x - 0.5 && right(inner) < right(outer) + 0.5;
  return holdsAcross && inner.y > outer.y - 0.5 && bottom(inner) < bottom(outer) + 0.5;
}

const NESTED = sceneOf(
  [
    node("in"),
    openGroup("block"),
    node("skip"),
    node("out"),
    node("a", "block"),
    openGroup("inner", "block"),
    node("b", "inner"),
    node("c", "inner"),
    node("d", "inner"),
  ],
  ...["in block", "b c", "in skip", "a inner", "block out", "b d", "skip out"],
);

test("data flows downwards at every depth", () => {
  const layout = arrange(NESTED);
  for (const { source, target } of NESTED.edges)
    assert.ok(bottom(boxOf(layout, source)) < boxOf(layout, target).y, `${source} to ${target}`);
});

test("the members of a group do not overlap", () => {
  const layout = arrange(NESTED);
  for (const a of NESTED.items)
    for (const b of NESTED.items.filter((other) => other !== a && other.parent === a.parent))
      assert.ok(!overlap(boxOf(layout, a.id), boxOf(layout, b.id)), `${a.id} and ${b.id}`);
});

test("an open group holds its members below its header, and the drawing holds the rest", () => {
  const layout = arrange(NESTED);
  for (const { id, parent } of NESTED.items) {
    let room = { x: 0, y: 0, width: layout.width, height: layout.height };
    if (parent) {
      const group = boxOf(layout, parent);
      room = { ...group, y: group.y + HEADER, height: group.height - HEADER };
    }
    assert.ok(holds(room, boxOf(layout, id)), id);
  }
});

test("each path joins its own edge's boxes, in the order of the edges", () => {
  const layout = arrange(NESTED);
  const touches = (id: string, point?: { x: number; y: number }) =>
    point && holds(boxOf(layout, id), { ...point, width: 0, height: 0 });
  for (const [index, { source, target }] of NESTED.edges.entries()) {
    assert.ok(touches(source, layout.paths[index]?.at(0)), `from ${source}`);
    assert.ok(touches(target, layout.paths[index]?.at(-1)), `to ${target}`);
  }
});

test("a group is as wide as its long title, with its member in the middle", () => {
  const group = openGroup("a_block_with_a_rather_long_name");
  const layout = arrange(sceneOf([group, node("a", group.id)]));
  const [outer, inner] = [boxOf(layout, group.id), boxOf(layout, "a")];
  assert.equal(outer.width, sizeOf(group).width);
  assert.equal(inner.x - outer.x, right(outer) - right(inner));
});

test("a loop is laid out, even of nodes named like an object's own properties", () => {
  const items = [node("__proto__"), node("constructor")];
  const layout = arrange(sceneOf(items, "__proto__ constructor", "constructor __proto__"));
  assert.ok(bottom(boxOf(layout, "__proto__")) < boxOf(layout, "constructor").y);
  assert.equal(layout.paths.length, 2);
});

test("an empty scene has no size", () => {
  assert.deepEqual(arrange(sceneOf([])), { width: 0, height: 0, boxes: new Map(), paths: [] });
});

test("a card grows with its text only up to a limit", () => {
  const width = (length: number) => sizeOf(node("n".repeat(length))).width;
  assert.ok(width(10) < width(30));
  assert.equal(width(100), width(1000));
});

test("edges that carry one tensor share one label", () => {
  const scene = sceneOf([node("a"), node("b"), node("c")], "a b", "a c");
  const drawing = { scene, layout: arrange(scene) };
  assert.equal(placeLabels(drawing, ["[4]", "[4]"]).size, 1);
  assert.equal(placeLabels(drawing, ["[4]", "[8]"]).size, 2);
});

test("a label goes right of its edge, then left, and is otherwise left out", () => {
  const scene = sceneOf([], "a z", "b z", "c z");
  const bend = { x: 100, y: 50 };
  const paths = scene.edges.map(() => [bend, bend, bend]);
  const layout = { width: 200, height: 100, boxes: new Map(), paths };
  const labels = placeLabels({ scene, layout }, ["[1]", "[2]", "[3]"]);
  const sides = [...labels.values()].map((label) => (label.x > bend.x ? "right" : "left"));
  assert.deepEqual(sides, ["right", "left"]);
});
