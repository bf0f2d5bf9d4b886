export const count = (value: number | null | undefined) =>
  value == null ? "unknown" : value.toLocaleString("en-US");

export const counted = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

function scaled(value: number, units: string[]): string {
  const step = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), units.length - 1);
  return `${(value / 1000 ** step).toFixed(step ? 1 : 0)} ${units[step]}`.trim();
}

export const bytes = (value: number | null) =>
  value == null ? "" : scaled(value, ["B", "kB", "MB", "GB", "TB"]);

export const compact = (value: number) => scaled(value, ["", "k", "M", "G", "T"]);

/** NaN and Inf arrive as strings. */
export const decimal = (value: unknown) =>
  typeof value === "number" ? String(Number(value.toPrecision(4))) : String(value ?? "");

export const shapeText = (shape: number[] | null) =>
  shape ? `[${shape.map((size) => (size < 0 ? "?" : size)).join(", ")}]` : "[*]";

export const tensorType = (dtype: string | null, shape: number[] | null) =>
  `${dtype ?? "unknown"}${shapeText(shape)}`;

export function shorten(text: string, most: number): string {
  const tail = Math.ceil(most * 0.6);
  return text.length <= most ? text : `${text.slice(0, most - tail - 1)}…${text.slice(-tail)}`;
}

export const date = (seconds: number | null) =>
  seconds == null
    ? ""
    : new Date(seconds * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short" });

const KINDS: Record<string, string> = {
  saved_model: "SavedModel",
  meta_graph: "MetaGraphDef",
  graph_def: "GraphDef",
  event_file: "Event file",
  onnx: "ONNX",
  tflite: "TFLite",
  keras: "Keras",
  h5: "HDF5",
};
export const kindName = (kind: string) => KINDS[kind] ?? kind;
