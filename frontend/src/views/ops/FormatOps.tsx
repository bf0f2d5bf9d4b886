import { Code } from "../../parts/controls";
import { counted } from "../../parts/format";
import { OpLink } from "../../parts/links";
import { Badge, Card, Findings } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { ListedOp, OpList } from "../../results.gen";

const RESOLVERS = { micro: "On a microcontroller", selective: "In a selective build" };
const COLUMNS: Column<ListedOp>[] = [
  { title: "Op", by: (op) => op.name, cell: (op) => <OpLink op={op.name} /> },
  {
    title: "Kind",
    by: (op) => op.source,
    cell: ({ source }) => (source === "built-in" ? source : <Badge word={source} tone="warn" />),
  },
  { title: "Versions", cell: (op) => op.versions?.join(", ") },
];

/** What a runtime needs for a TFLite or Keras file. */
export function FormatOps({ ops, findings, resolvers }: OpList) {
  return (
    <>
      <Card title={`The runtime needs ${counted(ops.length, resolvers ? "op" : "layer type")}`}>
        <Table
          label="Ops that the runtime needs"
          columns={resolvers ? COLUMNS : COLUMNS.slice(0, 2)}
          rows={ops}
          empty="The graph uses no op."
        />
        <Findings findings={findings} />
      </Card>
      {Object.entries(resolvers ? RESOLVERS : {}).map(([key, title]) => (
        <Card title={title}>
          <div class="inset">
            <Code label={title} text={resolvers?.[key] ?? ""} />
          </div>
        </Card>
      ))}
    </>
  );
}
