// What the page and the layout worker both know: the text and size of each card.
import { count, shorten } from "../../parts/format";
import type { SceneItem } from "../../results.gen";

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  boxes: Map<string, Rect>;
  /** In the order of the scene's edges. */
  paths: { x: number; y: number }[][];
}

export const HEADER = 22;
export const LINE = 16;
export const CHARACTER = 7.25;
const MOST_CHARACTERS = 38;

export const isGroup = (item: SceneItem) => item.kind === "group" || item.kind === "section";

/** A title, then further lines. */
export function linesOf(item: SceneItem): string[] {
  const [op = ""] = item.ops;
  const size =
    item.kind === "section" || !item.weights.length ? ` (${count(item.node_count)})` : "";
  const lines = isGroup(item)
    ? [item.label, item.ops.slice(0, size ? 2 : 3).join(", ") + size]
    : item.kind === "node"
      ? [op, ...(item.label === op ? [] : [item.label])]
      : [item.kind === "missing" ? `${item.label} (missing)` : item.label];
  return [...lines, ...item.weights].map((line) => shorten(line, MOST_CHARACTERS));
}

export function sizeOf(item: SceneItem) {
  const [title = "", ...rest] = linesOf(item);
  const widest = Math.max(
    title.length + (isGroup(item) ? 3 : 0),
    ...rest.map((line) => line.length * 0.92),
    5,
  );
  return {
    width: Math.ceil(widest * CHARACTER) + 20,
    height: HEADER + (rest.length ? rest.length * LINE + 6 : 2),
  };
}
