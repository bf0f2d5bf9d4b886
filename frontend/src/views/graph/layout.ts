// Lays out each open group by itself, innermost first; a group is then one node of its parent.
import { graphlib, layout } from "@dagrejs/dagre";
import type { Scene, SceneItem } from "../../results.gen";
import { HEADER, type Layout, type Rect, sizeOf } from "./geometry";

const PADDING = 14;
const MANY_EDGES = 120;

export function arrange(scene: Scene): Layout {
  const parents = new Map(scene.items.map((item) => [item.id, item.parent]));
  const members = new Map<string, { items: SceneItem[]; edges: number[] }>();
  const of = (group = "") =>
    members.get(group) ??
    members.set(group, { items: [], edges: [] }).get(group) ?? { items: [], edges: [] };
  scene.items.forEach((item) => of(item.parent).items.push(item));
  scene.edges.forEach((edge, index) => of(parents.get(edge.target)).edges.push(index));
  const result: Layout = { width: 0, height: 0, boxes: new Map(), paths: [] };

  function measure(group: string): { width: number; height: number } {
    const { items, edges } = of(group);
    const graph = new graphlib.Graph();
    const ranker = edges.length > MANY_EDGES ? "tight-tree" : "network-simplex";
    graph.setGraph({ ranksep: 36, nodesep: 28, edgesep: 14, ranker });
    // dagre keeps nodes in plain objects, so it is given numbers and not a model's names.
    const numbers = new Map(items.map((item, index) => [item.id, `n${index}`]));
    const number = (id = "") => numbers.get(id) ?? "";
    for (const item of items) {
      const closed = sizeOf(item);
      const inner = item.open && measure(item.id);
      const size = inner
        ? {
            width: Math.max(inner.width + 2 * PADDING, closed.width),
            height: inner.height + HEADER + 2 * PADDING,
          }
        : closed;
      graph.setNode(number(item.id), size);
      if (inner) insets.set(item.id, (size.width - inner.width) / 2);
    }
    const ends = (index: number) =>
      [number(scene.edges[index]?.source), number(scene.edges[index]?.target)] as const;
    edges.forEach((index) => graph.setEdge(...ends(index), {}));
    layout(graph);
    for (const item of items) {
      const { x, y, width, height } = graph.node(number(item.id)) as Rect;
      result.boxes.set(item.id, { x: x - width / 2, y: y - height / 2, width, height });
    }
    edges.forEach((index) => (result.paths[index] = graph.edge(...ends(index)).points));
    const { width, height } = graph.graph();
    return items.length ? { width, height } : { width: 0, height: 0 };
  }

  function place(group: string, left: number, top: number) {
    const { items, edges } = of(group);
    for (const point of [
      ...edges.flatMap((index) => result.paths[index] ?? []),
      ...items.flatMap((item) => result.boxes.get(item.id) ?? []),
    ]) {
      point.x += left;
      point.y += top;
    }
    for (const item of items) {
      const box = result.boxes.get(item.id);
      if (box && item.open)
        place(item.id, box.x + (insets.get(item.id) ?? 0), box.y + HEADER + PADDING);
    }
  }

  const insets = new Map<string, number>();
  Object.assign(result, measure(scene.root));
  place(scene.root, 0, 0);
  return result;
}
