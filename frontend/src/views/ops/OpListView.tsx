import { urlOf } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { counted } from "../../parts/format";
import { Few, NodeLink, OpLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { Badge, Card, Findings, Loaded, Pairs } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { ListedOp, OpList } from "../../results.gen";
import type { ViewProps } from "../view";
import { FormatOps } from "./FormatOps";

const SOURCES: Record<string, string> = {
  registry: "TensorFlow",
  model: "the model's own list",
  unknown: "nowhere",
};

function outline(definition: Record<string, string>): string {
  const side = (prefix: string) =>
    Object.keys(definition).flatMap((part) =>
      part.startsWith(prefix) ? [part.slice(prefix.length)] : [],
    );
  return `(${side("input ").join(", ")}) → (${side("output ").join(", ")})`;
}

const COLUMNS: Column<ListedOp>[] = [
  { title: "Op", by: (op) => op.name, cell: (op) => <OpLink op={op.name} /> },
  {
    title: "Computed",
    cell: (op) => (op.status === "surplus" ? <span class="muted">not used</span> : "used"),
  },
  {
    title: "Stored",
    by: (op) => op.status,
    cell: ({ status }) =>
      status === "same" ? (
        "same"
      ) : status === "computed" ? (
        <span class="muted">no list</span>
      ) : (
        <Badge word={status} />
      ),
  },
  { title: "Defined by", by: (op) => op.source, cell: (op) => SOURCES[op.source] },
  {
    title: "Definition",
    cell: (op) =>
      op.source === "unknown" ? (
        <>
          <Badge word="unknown" />{" "}
          <Few items={op.nodes} each={(node) => <NodeLink node={node} />} />
        </>
      ) : (
        <details>
          <summary>
            <code>{outline(op.definition)}</code>
          </summary>
          <Pairs
            pairs={Object.entries(op.definition).map(([part, text]) => [part, <code>{text}</code>])}
          />
          {op.differences.map((difference) => (
            <p>
              <Badge word="different" /> <code>{difference}</code>
            </p>
          ))}
        </details>
      ),
  },
];

export function OpListView({ model, params }: ViewProps) {
  const answer = useAnswer<OpList>("op_list", params);
  if (model.unanswered.includes("op_list_file"))
    return <Loaded answer={answer}>{(found) => <FormatOps {...found} />}</Loaded>;
  const downloads = (
    <Live>
      <a class="button" download href={urlOf("op_list", { ...params, format: "pbtxt" })}>
        OpList as text
      </a>
      <a class="button" download href={urlOf("op_list", { ...params, format: "pb" })}>
        Binary
      </a>
    </Live>
  );
  return (
    <Loaded answer={answer}>
      {({ ops, findings }) => (
        <Card
          title={`Stripped op list: ${counted(ops.filter(({ status }) => status !== "surplus").length, "op")}`}
          aside={downloads}
        >
          <Findings findings={findings} />
          <Table
            label="Stripped op list"
            columns={COLUMNS}
            rows={ops}
            empty="The graph uses no op."
          />
        </Card>
      )}
    </Loaded>
  );
}
