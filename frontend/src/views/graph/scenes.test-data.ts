// Scenes for the tests of the layout, the labels and the camera.
import type { Scene, SceneItem } from "../../results.gen";

export function node(id: string, parent = ""): SceneItem {
  const texts = { label: id, caption: "", ops: ["Relu"], family: "", device: "",
    precision: "", status: "" };
  return { id, parent, kind: "node", ...texts, weights: [], node_count: 1, times: 1, open: false };
}

export function openGroup(id: string, parent = ""): SceneItem {
  return { ...node(id, parent), kind: "group", open: true };
}

/** Each edge is written "source target", with "back" or an operand's number after that. */
export function sceneOf(items: SceneItem[], ...edges: string[]): Scene {
  return {
    root: "",
    breadcrumbs: [],
    items,
    edges: edges.map((edge) => {
      const [source = "", target = "", note = ""] = edge.split(" ");
      const back = note === "back";
      const carried = { tensors: [[source, 0]] as [string, number][], count: 1 };
      return { source, target, control: false, back, operand: back ? "" : note, ...carried };
    }),
    start: null,
    revealed: null,
    toggled: [],
    node_count: items.length,
    folds_repeats: true,
    truncated: false,
  };
}

/** Groups within groups, with edges across any frames and a few that run backwards. */
export function randomScene(seed: number): Scene {
  let state = seed + 1;
  const below = (limit: number) => (state = (state * 48271) % 2147483647) % limit;
  const groups = [""];
  const items: SceneItem[] = [];
  const closed: string[] = [];
  const add = (parent?: string) => {
    const id = `n${items.length}${"x".repeat(below(20))}`;
    items.push({ ...node(id, parent), weights: Array<string>(below(3)).fill("w") });
    closed.push(id);
  };
  for (let count = 0; count < 25; count++) {
    const parent = groups[below(groups.length)];
    if (below(4) === 0) {
      groups.push(`g${count}${"y".repeat(below(20))}`);
      items.push(openGroup(groups.at(-1) ?? "", parent));
      add(groups.at(-1));
    }
    add(parent);
  }
  const edges = closed.slice(1).flatMap((id, before) => {
    const sources = new Set([closed[below(before + 1)], closed[before]]);
    const back = below(10) ? [] : [`${id} ${closed[below(before + 1)]} back`];
    return [...[...sources].map((source) => `${source} ${id}`), ...back];
  });
  return sceneOf(items, ...edges);
}
