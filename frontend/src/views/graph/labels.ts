import type { Drawing } from "./useLayout";

export interface Label {
  text: string;
  x: number;
  y: number;
}

const [CHARACTER, HEIGHT, GAP] = [6.05, 12, 6];

/** Each label goes right of its edge, or else left of it; one that fits on neither side is left out. */
export function placeLabels({ scene, layout }: Drawing, texts: string[] = []): Map<number, Label> {
  const placed = new Map<number, Label>();
  const rows = new Map<number, [number, number][]>();
  const told = new Set<string>();
  const bend = (index: number) => layout.paths[index]?.[1] ?? { x: 0, y: 0 };
  for (const index of [...texts.keys()].sort((a, b) => bend(b).x - bend(a).x)) {
    const text = texts[index];
    // Edges that fan out with one tensor share one label.
    const tensor = `${scene.edges[index]?.source} ${text}`;
    if (!text || told.has(tensor)) continue;
    const { x, y } = bend(index);
    const [width, row] = [text.length * CHARACTER + GAP, Math.round(y / HEIGHT)];
    const taken = rows.get(row) ?? [];
    const isFree = (left: number) =>
      taken.every(([from, to]) => left >= to || left + width <= from);
    const left = [x + GAP, x - width].find(isFree);
    if (left === undefined) continue;
    rows.set(row, [...taken, [left, left + width]]);
    told.add(tensor);
    placed.set(index, { text, x: left, y: y + 3 });
  }
  return placed;
}
