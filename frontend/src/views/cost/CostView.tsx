import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Segments, ShapesField, SignatureField } from "../../parts/controls";
import { bytes, compact, count, shapeText, tensorType } from "../../parts/format";
import { Link, Name, NodeLink, OpLink } from "../../parts/links";
import { Prose } from "../../parts/Prose";
import { Bar, Figures, Findings, Loaded } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { Cost, CostRow } from "../../results.gen";
import type { ViewProps } from "../view";

const MOST_ROWS = 5000;

function Rows({ cost, by }: { cost: Cost; by: string }) {
  const rows = by === "op" ? cost.by_op : by === "node" ? cost.by_node : cost.layers;
  const most = Math.max(...rows.map((row) => row.flops));
  const described: Column<CostRow>[] = [
    {
      title: by ? "Node" : "Layer",
      by: (row) => row.name,
      cell: (row) => <NodeLink node={row.path} text={row.name} most={44} />,
    },
    { title: "Ops", cell: (row) => <Name text={row.ops.slice(0, 3).join(", ")} most={36} /> },
    {
      title: "Output",
      cell: (row) => <Name text={tensorType(row.output_dtype, row.output_shape)} />,
    },
  ];
  const named: Column<CostRow> = {
    title: "Op",
    by: (row) => row.name,
    cell: (row) => <OpLink op={row.name} />,
  };
  return (
    <>
      <Table
        label="Cost"
        rows={rows}
        empty="The signature computes nothing."
        columns={[
          ...(by === "op" ? [named] : described),
          {
            title: "Parameters",
            numeric: true,
            by: (row) => row.parameters,
            cell: (row) => count(row.parameters),
          },
          {
            title: "FLOPs",
            numeric: true,
            by: (row) => row.flops,
            cell: (row) => (
              <>
                {row.uncosted_nodes && !row.flops
                  ? "unknown"
                  : `${row.uncosted_nodes ? "≥ " : ""}${count(row.flops)}`}{" "}
                <Bar share={row.flops / most} />
              </>
            ),
          },
          {
            title: "Activations",
            numeric: true,
            by: (row) => row.activation_bytes,
            cell: (row) => bytes(row.activation_bytes),
          },
        ]}
      />
      {rows.length === MOST_ROWS && (
        <p class="empty">
          <Prose
            text={`These are ${count(MOST_ROWS)} rows; \`tb-modelview cost\` prints them all.`}
          />
        </p>
      )}
    </>
  );
}

export function CostView({ params, route, signatures }: ViewProps) {
  const { signature, shapes, by = "" } = route;
  const answer = useAnswer<Cost>("cost", { ...params, signature, shapes, limit: MOST_ROWS });
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Group by"
          value={by}
          options={[
            ["", "Layers"],
            ["op", "Op types"],
            ["node", "Nodes"],
          ]}
          onChange={(key) => adjust({ by: key, page: "" })}
        />
        <SignatureField keys={signatures} />
        <ShapesField />
        <span class="spacer" />
        <Link to={toView("graph", { colour: "flops" })}>Colour the graph by FLOPs</Link>
      </div>
      <Loaded answer={answer}>
        {(cost) => (
          <>
            <Figures
              figures={[
                ["FLOPs", `${cost.uncosted_share ? "≥ " : ""}${compact(cost.flops)}`],
                ["Parameters", count(cost.parameters)],
                ["Activations", bytes(cost.activation_bytes)],
                ["Nodes not costed", `${(100 * cost.uncosted_share).toFixed(1)}%`],
                [
                  "For",
                  <Name
                    text={
                      Object.entries(cost.input_shapes)
                        .map(([key, shape]) => key + shapeText(shape))
                        .join(", ") || "no input"
                    }
                    most={36}
                  />,
                ],
              ]}
            />
            <section class="card">
              <Findings findings={cost.findings} />
              <Rows cost={cost} by={by} />
            </section>
          </>
        )}
      </Loaded>
    </>
  );
}
