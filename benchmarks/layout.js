// Lays out the scene on stdin once, in a fresh process as in a fresh tab, and prints the milliseconds.
import { readFileSync } from "node:fs";
import { sizeOf } from "../frontend/src/views/graph/geometry";
import { arrange } from "../frontend/src/views/graph/layout/arrange";

async function withElk(scene) {
  const { default: Elk } = await import("elkjs/lib/elk.bundled.js");
  const layoutOptions = { "elk.direction": "DOWN", "elk.hierarchyHandling": "INCLUDE_CHILDREN" };
  const root = { id: "root", layoutOptions, children: [] };
  const nodes = new Map([[scene.root, root]]);
  scene.items.forEach((item, index) => {
    const node = { id: `n${index}`, ...(item.open ? { children: [] } : sizeOf(item)) };
    nodes.set(item.id, node);
    nodes.get(item.parent).children.push(node);
  });
  root.edges = scene.edges.map(({ source, target }, index) => ({
    id: `e${index}`,
    sources: [nodes.get(source).id],
    targets: [nodes.get(target).id],
  }));
  const started = performance.now(); // without the time to load it
  await new Elk().layout(root);
  return performance.now() - started;
}

async function withOurs(scene) {
  const started = performance.now();
  arrange(scene);
  return performance.now() - started;
}

const engine = process.argv[2] === "elk" ? withElk : withOurs;
engine(JSON.parse(readFileSync(0, "utf8"))).then(console.log);
