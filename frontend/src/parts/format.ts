// The first use of a locale takes 20 ms, which a small number does not need.
export const count = (value: number | null | undefined) =>
  value == null
    ? "unknown"
    : /^\d{1,3}$/.test(String(value))
      ? String(value)
      : value.toLocaleString("en-US");

export const counted = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

function scaled(value: number, units: string[]): string {
  const step = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), units.length - 1);
  return `${(value / 1000 ** step).toFixed(step ? 1 : 0)} ${units[step]}`.trim();
}

export const bytes = (value: number | null) =>
  value == null ? "" : scaled(value, ["B", "kB", "MB", "GB", "TB"]);

export const compact = (value: number) => scaled(value, ["", "k", "M", "G", "T"]);

export function duration(seconds: number): string {
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return seconds >= 1e-3
    ? `${Number((seconds * 1e3).toPrecision(3))} ms`
    : `${Math.round(seconds * 1e6)} µs`;
}

export const shapeText = (shape: number[] | null) =>
  shape ? `[${shape.map((size) => (size < 0 ? "?" : size)).join(", ")}]` : "[*]";

export const tensorType = (dtype: string | null, shape: number[] | null) =>
  `${dtype ?? "unknown"}${shapeText(shape)}`;

const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

function escaped(character: string): string {
  if (character < " ") return JSON.stringify(character).slice(1, -1);
  const units = character.split("").map((unit) => unit.charCodeAt(0).toString(16));
  return units.map((unit) => `\\u${unit.padStart(4, "0")}`).join("");
}

/** With control, direction and zero-width characters spelled as in JSON: `\n`, `\u202e`. */
export const visible = (text: string) => text.replace(UNSEEN, escaped);

/** The same for a text of several lines, which keeps its line breaks and tabs. */
export const visibleInLines = (text: string) => text.replace(/[^\n\t]+/g, visible);

/** A name as it is shown: visible, and cut in the middle if it is too long. */
export function shorten(name: string, most: number): string {
  const characters = [...visible(name)];
  const tail = Math.ceil(most * 0.6);
  if (characters.length > most)
    characters.splice(most - tail - 1, characters.length - most + 1, "…");
  return characters.join("");
}

export function date(seconds: number | null): string {
  if (seconds == null) return "";
  const style = { dateStyle: "short", timeStyle: "short" } as const;
  // Some locales add direction marks, which would be spelled out.
  return new Date(seconds * 1000).toLocaleString([], style).replace(UNSEEN, "");
}

const KINDS: Record<string, string> = {
  saved_model: "SavedModel",
  meta_graph: "MetaGraphDef",
  graph_def: "GraphDef",
  event_file: "Event file",
  onnx: "ONNX",
  tflite: "TFLite",
  keras: "Keras",
  keras_weights: "Keras weights",
  tfjs: "TensorFlow.js",
};
export const kindName = (kind: string) => KINDS[kind] ?? kind;
