import { adjust, toView } from "../../host/route";
import { type Params, urlOf } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { Segments, Select, ShapesField, SignatureField } from "../../parts/controls";
import { count, shapeText } from "../../parts/format";
import { Few, FunctionLink, Link, Name, NodeLink, OpLink } from "../../parts/links";
import { quantizationText } from "../../parts/quantization";
import { SearchBox } from "../../parts/search";
import { Badge, Bar, Card, Findings, Loaded } from "../../parts/states";
import { type Column, PAGE, pagingOf, Table } from "../../parts/Table";
import { TextView } from "../../parts/TextView";
import type { NodeRow, NodeTable, OpCounts, TensorRow, TensorTable } from "../../results.gen";
import { functionsOf } from "../functions";
import type { ViewProps } from "../view";

const neighbours = (names: string[], row: NodeRow) => (
  <Few
    items={names}
    most={2}
    each={(name) => <NodeLink node={name} within={row.function} most={22} />}
  />
);
const FUNCTION: Column<{ function: string | null }> = {
  title: "Function",
  by: "function",
  cell: (row) => row.function && <FunctionLink name={row.function} />,
};

const NODE_COLUMNS: Column<NodeRow>[] = [
  { title: "Op", by: "op", cell: (row) => <OpLink op={row.op} /> },
  {
    title: "Name",
    by: "name",
    cell: (row) => <NodeLink node={row.name} within={row.function} most={32} />,
  },
  FUNCTION,
  { title: "Device", by: "device", cell: (row) => <Name text={row.device} most={20} /> },
  { title: "Inputs", by: "inputs", cell: (row) => neighbours(row.inputs, row) },
  { title: "Consumers", by: "consumers", cell: (row) => neighbours(row.consumers, row) },
  { title: "Outputs", by: "output_count", numeric: true, cell: (row) => count(row.output_count) },
  {
    title: "Attributes",
    cell: (row) => (
      <Few
        items={Object.entries(row.attributes).sort(
          ([a], [b]) => Number(a[0] === "_") - Number(b[0] === "_"),
        )}
        most={2}
        each={([name, value]) => <Name text={`${name}=${value}`} most={22} />}
      />
    ),
  },
];

const TENSOR_COLUMNS: Column<TensorRow>[] = [
  {
    title: "Tensor",
    by: "name",
    cell: (row) => <NodeLink node={row.name} within={row.function} />,
  },
  { title: "Dtype", by: "dtype", cell: (row) => <Name text={row.dtype ?? "unknown"} /> },
  { title: "Shape", by: "shape", cell: (row) => <Name text={shapeText(row.shape)} /> },
  {
    title: "As recorded",
    cell: (row) => row.recorded_shape && <Name text={shapeText(row.recorded_shape)} />,
  },
  { title: "Op", by: "op", cell: (row) => <OpLink op={row.op} /> },
  FUNCTION,
  {
    title: "Unknown since",
    cell: (row) => row.stopped_by && <NodeLink node={row.stopped_by} most={32} />,
  },
];

const QUANTIZED_COLUMNS = TENSOR_COLUMNS.toSpliced(3, 1, {
  title: "Quantization",
  cell: (row) => quantizationText(row.quantization),
});

interface CountsProps {
  label: string;
  counts: Record<string, number>;
  custom?: string[];
}

function Counts({ label, counts, custom }: CountsProps) {
  const rows = Object.entries(counts);
  const most = rows.reduce((largest, [, n]) => Math.max(largest, n), 1);
  return (
    <Table
      label={label}
      rows={rows}
      columns={[
        {
          title: "Op",
          by: "op",
          cell: ([op]) => (
            <>
              <Link to={toView("ops", { table: "nodes", op })} class="name">
                {op}
              </Link>{" "}
              {custom?.includes(op) && <Badge word="custom" />}
            </>
          ),
        },
        {
          title: "Nodes",
          numeric: true,
          by: "count",
          cell: ([, n]) => (
            <>
              {count(n)} <Bar share={n / most} />
            </>
          ),
        },
      ]}
    />
  );
}

function AllCounts({ found }: { found: OpCounts }) {
  const own = <Counts label="Op counts" counts={found.op_counts} custom={found.custom_ops} />;
  if (!found.stablehlo_functions.length)
    return (
      <section class="card">
        <Findings findings={found.findings} />
        {own}
      </section>
    );
  return (
    <div class="halves">
      <Card title="StableHLO">
        <Findings findings={found.findings} />
        {found.stablehlo_op_counts && (
          <Counts label="StableHLO op counts" counts={found.stablehlo_op_counts} />
        )}
      </Card>
      <Card title="TensorFlow">{own}</Card>
    </div>
  );
}

function Rows({ route, params }: { route: "nodes" | "tensors"; params: Params }) {
  const offset = pagingOf().page * PAGE;
  const answer = useAnswer<NodeTable | TensorTable>(route, { ...params, offset });
  return (
    <Loaded answer={answer}>
      {(found) =>
        "nodes" in found ? (
          <Table
            label="Nodes"
            columns={NODE_COLUMNS.filter(
              ({ by }) =>
                (by !== "device" && by !== "function") || found.nodes.some((row) => row[by]),
            )}
            rows={found.nodes}
            total={found.total}
          />
        ) : (
          <Table
            label="Tensors"
            columns={
              found.tensors.some((row) => row.quantization) ? QUANTIZED_COLUMNS : TENSOR_COLUMNS
            }
            rows={found.tensors}
            total={found.total}
          />
        )
      }
    </Loaded>
  );
}

export function OpsView({ params, route, signatures }: ViewProps) {
  const { table = "", search, signature, op, shapes } = route;
  const source = table === "tensors" ? "tensors" : table ? "nodes" : "ops";
  const sort = route.sort ?? (table ? "" : "-count");
  // The table and its exports ask the same question.
  const query = { ...params, signature, search, sort, op, shapes, sources: table === "sources" };
  const counts = useAnswer<OpCounts>(
    "ops",
    !table ? query : table === "text" ? { ...params, signature } : null,
  );
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Table"
          value={table}
          options={[
            ["", "Counts"],
            ["nodes", "Nodes"],
            ["sources", "Sources"],
            ["tensors", "Tensors"],
            ["text", "Text"],
          ]}
          onChange={(chosen) => adjust({ table: chosen, sort: "", page: "", op: "" })}
        />
        {table === "text" ? (
          <Select
            label="Body"
            value={route.function ?? ""}
            options={[["", "main graph"], ...functionsOf(counts.data)]}
            onChange={(name) => adjust({ function: name })}
          />
        ) : (
          <>
            <SearchBox label="Search, or /regex/" />
            <SignatureField keys={signatures} none="whole graph" />
            {op && (
              <button onClick={() => adjust({ op: "", page: "" })} title="Show every op">
                {op} ✕
              </button>
            )}
            {table === "tensors" && <ShapesField />}
            <span class="spacer" />
            {["csv", "json"].map((format) => (
              <a class="button" download href={urlOf(source, { ...query, format })}>
                {format.toUpperCase()}
              </a>
            ))}
          </>
        )}
      </div>
      {table === "text" ? (
        <TextView params={{ ...params, function: route.function }} />
      ) : source === "ops" ? (
        <Loaded answer={counts}>{(found) => <AllCounts found={found} />}</Loaded>
      ) : (
        <section class="card">
          <Rows route={source} params={query} />
        </section>
      )}
    </>
  );
}
