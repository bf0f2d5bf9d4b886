// What the page and the layout worker both know: the text and size of each card.
import { count, shorten } from "../../parts/format";
import type { SceneItem } from "../../results.gen";

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  boxes: Map<string, Rect>;
  /** In the order of the scene's edges. Each is upright at every one of its points. */
  paths: Point[][];
}

export const HEADER = 22;
export const LINE = 16;
export const CHARACTER = 7.25;
export const TOGGLE = 28;
/** How far the further cards of a closed repeat stick out. */
export const STACK = 8;
const [MOST_CHARACTERS, MOST_ON_A_FRAME] = [38, 26];

const GROUPS = ["group", "section", "repeat", "side"];
export const isGroup = (item: SceneItem) => GROUPS.includes(item.kind);
export const isStack = (item: SceneItem) => item.kind === "repeat" && !item.open;
export const timesOf = (item: SceneItem) => (item.kind === "repeat" ? `x${item.times}` : "");

function describe(item: SceneItem): string[] {
  const [op = ""] = item.ops;
  if (item.caption) return [item.label, item.caption];
  if (item.kind === "node") return item.label === op ? [op] : [op, item.label];
  if (item.kind === "missing") return [`${item.label} (missing)`];
  if (!isGroup(item)) return [item.label];
  if (item.kind !== "section" && item.weights.length) return [item.label, item.ops.join(", ")];
  return [item.label, `${item.ops.slice(0, 2).join(", ")} (${count(item.node_count)})`];
}

/** A title, then further lines. */
export function linesOf(item: SceneItem): string[] {
  if (item.open) return [shorten(item.label, MOST_ON_A_FRAME)];
  return [...describe(item), ...item.weights].map((line) => shorten(line, MOST_CHARACTERS));
}

/** Where the title begins: after the count, if there is one. */
export const titleStart = (item: SceneItem) =>
  timesOf(item) ? 20 + timesOf(item).length * CHARACTER : 10;

export const titleWidth = (item: SceneItem) =>
  Math.ceil(titleStart(item) + (linesOf(item)[0] ?? "").length * CHARACTER) + 8;

export function sizeOf(item: SceneItem) {
  const lines = linesOf(item).slice(1);
  const widest = Math.max(5, ...lines.map((line) => line.length * 0.92));
  const title = titleWidth(item) + (isGroup(item) ? TOGGLE - 6 : 2);
  const stack = isStack(item) ? STACK : 0;
  return {
    width: Math.max(title, Math.ceil(widest * CHARACTER) + 20) + stack,
    height: HEADER + (lines.length ? lines.length * LINE + 6 : 2) + stack,
  };
}
