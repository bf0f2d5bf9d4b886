import type { ComponentChildren } from "preact";
import { toView } from "../../host/route";
import { bytes, count, kindName, visible } from "../../parts/format";
import { Link, Name } from "../../parts/links";
import { Card, Pairs } from "../../parts/states";
import type { KerasFacts, Overview, PackedFile, TfliteFacts } from "../../results.gen";

type Rows = [string, ComponentChildren][];

const files = (packed: PackedFile[]) =>
  packed.length
    ? packed.slice(0, 20).map(({ name, size }) => (
        <div>
          <Name text={name} most={28} /> {bytes(size)}
        </div>
      ))
    : "none";

const capitalized = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

const tfliteRows = (facts: TfliteFacts): Rows => [
  ["Minimum runtime", visible(facts.min_runtime_version ?? "not stated")],
  ["Written by", visible(facts.description || "unknown")],
  ...Object.entries(facts.about).map(([name, text]): Rows[0] => [capitalized(name), visible(text)]),
  ["Subgraphs", count(facts.subgraph_count)],
  [
    "Float islands",
    facts.float_islands.length ? (
      <Link to={toView("graph", { colour: "precision" })}>{count(facts.float_islands.length)}</Link>
    ) : (
      "none"
    ),
  ],
  ["Metadata", files(Object.entries(facts.metadata).map(([name, size]) => ({ name, size })))],
  ["Packed files", files(facts.packed_files)],
];

const kerasRows = (facts: KerasFacts): Rows => [
  ["Model", visible([facts.model_name, facts.model_class].filter(Boolean).join(", ") || "unknown")],
  ["Written by", facts.version ? `Keras ${visible(facts.version)}` : "unknown"],
  ["Saved", visible(facts.saved ?? "not recorded")],
  ["Assets", files(facts.packed_files)],
];

/** Of a TFLite or Keras file. */
export function AboutFormat({ overview }: { overview: Overview }) {
  const { tflite, keras, meta_graphs } = overview;
  const counts = Object.values(meta_graphs[0]?.op_counts ?? {});
  return (
    <Card title="About">
      <Pairs
        pairs={[
          ["Kind", `${kindName(overview.kind)}, ${overview.encoding}`],
          [tflite ? "Ops" : "Calls of layers", count(counts.reduce((a, b) => a + b, 0))],
          ["Op types", count(counts.length)],
          ...(tflite ? tfliteRows(tflite) : keras ? kerasRows(keras) : []),
        ]}
      />
    </Card>
  );
}
