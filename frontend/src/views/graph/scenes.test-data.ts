// Scenes for the tests of the layout, the labels and the camera.
import type { Scene, SceneItem } from "../../results.gen";
import { node, sceneOf } from "./plainScene";

export { node, sceneOf };

export function openGroup(id: string, parent = ""): SceneItem {
  return { ...node(id, parent), kind: "group", open: true };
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
