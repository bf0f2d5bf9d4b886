// How cards are coloured: by op family, device, number type, cost, time, error or diff status.
import { bytes, compact, duration } from "../../parts/format";
import type { SceneConflict, SceneItem } from "../../results.gen";
import { percent } from "../diff/errorScale";
import type { Paint } from "./Shapes";

export const MEASURES: Record<string, string> = {
  flops: "FLOPs",
  parameters: "Parameters",
  activation_bytes: "Activations",
};
export const ERRORS: Record<string, string> = { added: "Error added", error: "Error so far" };
export const TIMES: Record<string, string> = { seconds: "Measured time" };
const PRECISIONS: Record<string, string> = {
  quantized: "layer",
  float: "removed",
  mixed: "changed",
};
const UNITS: Record<string, (value: number) => string> = {
  activation_bytes: bytes,
  seconds: duration,
};
const HUES = ["layer", "activation", "pooling", "normalization", "control", "data"];

interface Options {
  colour: string;
  items: SceneItem[];
  costs?: Record<string, number>;
  traced?: Record<string, number>;
  conflicts?: SceneConflict[];
}

export function painter({ colour, items, costs = {}, traced, conflicts = [] }: Options) {
  const closed = items.filter((item) => !item.open);
  const devices = [...new Set(closed.map((item) => item.device))].filter(Boolean).sort();
  const value = (values: Record<string, number>, id: string) =>
    Object.hasOwn(values, id) ? (values[id] ?? 0) : 0;
  const isScaled = colour in { ...MEASURES, ...ERRORS, ...TIMES };
  const spell = colour in ERRORS ? percent : (UNITS[colour] ?? compact);
  const most = Math.max(Number.MIN_VALUE, ...closed.map((item) => value(costs, item.id)));

  function colouring(item: SceneItem): [tone: string, legend: string] {
    if (colour === "status") return [item.status || "other", item.status || "unchanged"];
    if (colour === "precision")
      return [PRECISIONS[item.precision] ?? "other", item.precision || "neither"];
    if (colour === "device")
      return [
        HUES[devices.indexOf(item.device) % HUES.length] ?? "other",
        item.device || "no device",
      ];
    if (item.kind === "argument" || item.kind === "result") return ["control", "control"];
    if (item.kind === "side") return ["other", "other"];
    return item.kind === "input" || item.kind === "output"
      ? ["end", "input, output"]
      : [item.family, item.family];
  }

  function paint(item: SceneItem): Paint {
    const dimmed = traced && !value(traced, item.id);
    const conflict = conflicts.find((found) => found.item === item.id)?.message;
    if (!isScaled) return { tone: `tone-${colouring(item)[0]}`, dimmed, conflict };
    const cost = item.open ? 0 : value(costs, item.id);
    const note = cost ? spell(cost) : undefined;
    return {
      tone: cost ? "tone-cost" : "tone-other",
      strength: 0.08 + 0.6 * Math.sqrt(cost / most),
      note,
      dimmed,
      conflict,
    };
  }

  const legend = isScaled
    ? []
    : [...new Map(closed.map((item) => [colouring(item)[1], colouring(item)[0]]))];
  return { paint, legend };
}
