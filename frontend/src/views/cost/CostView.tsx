import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Segments, ShapesField, SignatureField } from "../../parts/controls";
import { bytes, compact, count, tensorType } from "../../parts/format";
import { Link, Name, NodeLink, OpLink } from "../../parts/links";
import { Figures, Findings, Loaded } from "../../parts/states";
import { type Column, PAGE, pagingOf, Table } from "../../parts/Table";
import type { Cost, CostPage, CostRow } from "../../results.gen";
import type { ViewProps } from "../view";
import { atLeast, Flops, InputShapes } from "./figures";
import { Measure } from "./Measure";

function Rows({ page, by }: { page: CostPage; by: string }) {
  const title = by === "node" ? "Node" : "Layer";
  const described: Column<CostRow>[] = [
    { title, by: title, cell: (row) => <NodeLink node={row.path} text={row.name} most={44} /> },
    {
      title: "Ops",
      cell: (row) => (
        <Name text={row.ops.slice(0, 3).join(", ").replaceAll("stablehlo.", "")} most={36} />
      ),
    },
    {
      title: "Output",
      cell: (row) => <Name text={tensorType(row.output_dtype, row.output_shape)} />,
    },
  ];
  const named: Column<CostRow> = { title: "Op", by: "Op", cell: (row) => <OpLink op={row.name} /> };
  const runs: Column<CostRow> = { title: "Runs", numeric: true, cell: (row) => count(row.runs) };
  const hasRuns = by === "node" && page.rows.some((row) => row.runs !== 1);
  return (
    <Table
      label="Cost"
      rows={page.rows}
      total={page.row_count}
      empty="The signature computes nothing."
      columns={[
        ...(by === "op" ? [named] : described),
        ...(hasRuns ? [runs] : []),
        {
          title: "Parameters",
          numeric: true,
          by: "Parameters",
          cell: (row) => count(row.parameters),
        },
        {
          title: "FLOPs",
          numeric: true,
          by: "FLOPs",
          cell: (row) => <Flops row={row} of={page.most_flops} />,
        },
        {
          title: "Activations",
          numeric: true,
          by: "Activations",
          cell: (row) => bytes(row.activation_bytes),
        },
      ]}
    />
  );
}

const Totals = ({ cost }: { cost: Cost }) => (
  <Figures
    figures={[
      ["FLOPs", atLeast(compact(cost.flops), cost.complete)],
      ["Parameters", count(cost.parameters)],
      ["Activations", atLeast(bytes(cost.activation_bytes), cost.activations_complete)],
      ["Live at the peak", atLeast(bytes(cost.peak_activation_bytes), cost.activations_complete)],
      ["Nodes not costed", `${(100 * cost.uncosted_share).toFixed(1)}%`],
      ["For", <InputShapes shapes={cost.input_shapes} />],
    ]}
  />
);

export function CostView(props: ViewProps) {
  const { model, params, route, signatures } = props;
  const { signature, shapes, by = "" } = route;
  const { sort, page } = pagingOf();
  const paging = { by, sort, offset: page * PAGE, limit: PAGE };
  const answer = useAnswer<CostPage>("cost_page", { ...params, signature, shapes, ...paging });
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
        {(found) => (
          <>
            <Totals cost={found.totals} />
            {!model.unanswered.includes("profile") && <Measure {...props} />}
            <section class="card">
              <Findings findings={found.totals.findings} />
              <Rows page={found} by={by} />
            </section>
          </>
        )}
      </Loaded>
    </>
  );
}
