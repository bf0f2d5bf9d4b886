import { count, tensorType } from "../../parts/format";
import { Name, NodeLink } from "../../parts/links";
import { elementCount, exact, exactList } from "../../parts/numbers";
import { quantizationText } from "../../parts/quantization";
import { Badge, Findings } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { Output, Run } from "../../results.gen";

type Row = Output & { key: string };

/** Min and Max pass over these, and the first values may hold none. */
function NotFinite({ statistics }: Pick<Output, "statistics">) {
  const counts = { NaN: statistics?.nan_count, Inf: statistics?.inf_count };
  return (
    <span class="few">
      {Object.entries(counts).map(
        ([name, n]) => !!n && <Badge word={`${count(n)} ${name}`} tone="bad" />,
      )}
    </span>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: "Output", cell: (row) => <Name text={row.key} /> },
  {
    title: "Type",
    cell: (row) => (
      <>
        <Name text={tensorType(row.dtype, row.shape)} /> <NotFinite statistics={row.statistics} />
        {row.quantization && <div class="muted">{quantizationText(row.quantization)}</div>}
      </>
    ),
  },
  { title: "Min", numeric: true, cell: (row) => exact(row.statistics?.min, row.dtype) },
  { title: "Max", numeric: true, cell: (row) => exact(row.statistics?.max, row.dtype) },
  {
    title: "First values",
    cell: (row) => (
      <div class="values">
        <code>{exactList(row.values, row.dtype, elementCount(row.shape))}</code>
      </div>
    ),
  },
];

export function Outputs({ run, fileUrl }: { run: Run; fileUrl: string }) {
  return (
    <>
      <Findings findings={run.findings} />
      {run.first_nan && (
        <p>
          The first NaN or Inf comes from <NodeLink node={run.first_nan} />
          {Object.entries(run.first_nan_iterations).map(([loop, iteration]) => (
            <>
              , in iteration {count(iteration)} (from 0) of <Name text={loop} />
            </>
          ))}
          .
          {run.first_nan_weight && (
            <>
              {" "}
              It is stored in the variable <Name text={run.first_nan_weight} />.
            </>
          )}
        </p>
      )}
      <Table
        label="Outputs"
        id={`outputs.${run.signature}`}
        rows={Object.entries(run.outputs).map(([key, output]) => ({ ...output, key }))}
        empty="The signature ran, and gives no values."
        columns={COLUMNS}
      />
      <a href={fileUrl} download>
        Download outputs.npz
      </a>
    </>
  );
}
