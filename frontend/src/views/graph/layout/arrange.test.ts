import assert from "node:assert/strict";
import { test } from "node:test";
import { HEADER, type Layout, type Point, type Rect, sizeOf, titleWidth } from "../geometry";
import { node, openGroup, randomScene, sceneOf } from "../scenes.test-data";
import { arrange } from "./arrange";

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
  ...["in a", "b c", "in skip", "a b", "c out", "b d", "skip out", "in d"],
);
const SCENES = [NESTED, ...Array.from({ length: 60 }, (_, seed) => randomScene(seed))];
const DRAWINGS = SCENES.map((scene) => ({ scene, layout: arrange(scene) }));

/** A curve stays within the rectangle that its two points span. */
function stretches(path: Point[] = []): Rect[] {
  return path.slice(1).map((to, index) => {
    const from = path[index] as Point;
    const [width, height] = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    return { x: Math.min(from.x, to.x), y: Math.min(from.y, to.y), width, height };
  });
}

const shrunk = (box: Rect) => ({
  x: box.x + 0.5,
  y: box.y + 0.5,
  width: box.width - 1,
  height: box.height - 1,
});

test("data flows downwards at every depth", () => {
  const layout = arrange(NESTED);
  for (const { source, target } of NESTED.edges)
    assert.ok(bottom(boxOf(layout, source)) < boxOf(layout, target).y, `${source} to ${target}`);
});

test("the members of a group do not overlap", () => {
  for (const { scene, layout } of DRAWINGS)
    for (const a of scene.items)
      for (const b of scene.items.filter((other) => other !== a && other.parent === a.parent))
        assert.ok(!overlap(boxOf(layout, a.id), boxOf(layout, b.id)), `${a.id} and ${b.id}`);
});

test("an open group holds its members below its header, and the drawing holds the rest", () => {
  for (const { scene, layout } of DRAWINGS)
    for (const { id, parent } of scene.items) {
      let room = { x: 0, y: 0, width: layout.width, height: layout.height };
      if (parent) {
        const group = boxOf(layout, parent);
        room = { ...group, y: group.y + HEADER, height: group.height - HEADER };
      }
      assert.ok(holds(room, boxOf(layout, id)), id);
    }
});

test("each path joins its own edge's boxes, across any frames", () => {
  for (const { scene, layout } of DRAWINGS) {
    const touches = (id: string, point?: Point) =>
      point && holds(boxOf(layout, id), { ...point, width: 0, height: 0 });
    for (const [index, { source, target }] of scene.edges.entries()) {
      assert.ok(touches(source, layout.paths[index]?.at(0)), `from ${source}`);
      assert.ok(touches(target, layout.paths[index]?.at(-1)), `to ${target}`);
    }
  }
});

test("no path crosses a card or the title of a frame", () => {
  for (const { scene, layout } of DRAWINGS)
    for (const item of scene.items) {
      const box = boxOf(layout, item.id);
      const solid = item.open ? { ...box, width: titleWidth(item), height: HEADER } : box;
      const crossing = layout.paths.flatMap(stretches).find((part) => overlap(part, shrunk(solid)));
      assert.equal(crossing, undefined, item.id);
    }
});

test("edges from different boxes never end at one point", () => {
  for (const { layout } of DRAWINGS) {
    const ends = layout.paths.map((path) => JSON.stringify(path.at(-1)));
    assert.equal(new Set(ends).size, ends.length);
  }
});

test("a back edge runs upwards, and leaves its loop in order", () => {
  const layout = arrange(sceneOf([node("last"), node("first")], "last first back", "first last"));
  assert.ok(bottom(boxOf(layout, "first")) < boxOf(layout, "last").y);
  assert.equal(layout.paths[0]?.at(-1)?.y, bottom(boxOf(layout, "first")));
});

test("closed sides stand beside the forward pass", () => {
  const layout = arrange(sceneOf([node("a"), node("b"), { ...node("s"), kind: "side" }], "a b"));
  assert.ok(boxOf(layout, "s").x > right(boxOf(layout, "a")));
  assert.equal(right(boxOf(layout, "s")), layout.width);
});

test("a group is as wide as its long title, with its member in the middle", () => {
  const group = openGroup("a_block_with_a_rather_long_name");
  const layout = arrange(sceneOf([group, node("a", group.id)]));
  const [outer, inner] = [boxOf(layout, group.id), boxOf(layout, "a")];
  assert.ok(outer.width > titleWidth(group));
  assert.equal(inner.x - outer.x, right(outer) - right(inner));
});

test("a loop is laid out, even of nodes named like an object's own properties", () => {
  const items = [node("__proto__"), node("constructor")];
  const layout = arrange(sceneOf(items, "__proto__ constructor", "constructor __proto__"));
  assert.ok(bottom(boxOf(layout, "__proto__")) < boxOf(layout, "constructor").y);
  assert.equal(layout.paths.length, 2);
});

test("an empty scene has no width", () => {
  assert.equal(arrange(sceneOf([])).width, 0);
});

test("a card grows with its text only up to a limit", () => {
  const width = (length: number) => sizeOf(node("n".repeat(length))).width;
  assert.ok(width(10) < width(30));
  assert.equal(width(100), width(1000));
});
