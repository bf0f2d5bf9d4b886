import { adjust, toView } from "../../host/route";
import { Select } from "../../parts/controls";
import { count, duration } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Link, Name, NodeLink, OpLink } from "../../parts/links";
import { Bar, Card, Figures, Findings } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { LayerTime, OpTime, Profile } from "../../results.gen";
import type { ViewProps } from "../view";
import { Flops, InputShapes } from "./figures";

const SHOWN_ROWS = 12;
const THREADS = ["1", "2", "4", "8", "16"];
const percentage = (share: number) => `${(100 * share).toFixed(1)}%`;

function timeColumns<Row extends LayerTime | OpTime>(rows: Row[]): Column<Row>[] {
  const most = rows[0]?.seconds || 1;
  return [
    {
      title: "Time",
      numeric: true,
      by: (row) => row.seconds,
      cell: (row) => (
        <>
          {duration(row.seconds)} <Bar share={row.seconds / most} />
        </>
      ),
    },
    { title: "Share", numeric: true, cell: (row) => percentage(row.share) },
  ];
}

function Layers({ rows }: { rows: LayerTime[] }) {
  const mostFlops = rows.reduce((most, row) => Math.max(most, row.flops), 1);
  return (
    <Table
      label="Time by layer"
      id="time.layers"
      rows={rows}
      pageSize={SHOWN_ROWS}
      empty="The signature computes nothing."
      columns={[
        {
          title: "Layer",
          by: (row) => row.name,
          cell: (row) => <NodeLink node={row.path} text={row.name} most={44} />,
        },
        ...timeColumns(rows),
        {
          title: "FLOPs",
          numeric: true,
          by: (row) => row.flops,
          cell: (row) => <Flops row={row} of={mostFlops} />,
        },
        {
          title: "Kind",
          cell: (row) => (
            <>
              <Name text={row.kind} most={28} />
              {row.fused_into && (
                <span class="muted">
                  {" "}
                  fused into <Name text={row.fused_into} most={28} />
                </span>
              )}
            </>
          ),
        },
      ]}
    />
  );
}

const Ops = ({ rows }: { rows: OpTime[] }) => (
  <Table
    label="Time by op"
    id="time.ops"
    rows={rows}
    pageSize={SHOWN_ROWS}
    empty="No kernel ran."
    columns={[
      { title: "Op", by: (row) => row.name, cell: (row) => <OpLink op={row.name} /> },
      ...timeColumns(rows),
      { title: "Kernels", cell: (row) => <Name text={row.kernels.join(", ")} most={48} /> },
    ]}
  />
);

function Times({ profile, job, by }: { profile: Profile; job: string; by?: string }) {
  const { lower_quartile, upper_quartile } = profile.spread;
  return (
    <>
      <Figures
        figures={[
          [`Median of ${count(profile.runs)} calls`, duration(profile.seconds)],
          ["Half of them", `${duration(lower_quartile)} to ${duration(upper_quartile)}`],
          ["In kernels, when traced", duration(profile.kernel_seconds)],
          ["Of that, in no layer", percentage(profile.unattributed_share)],
          ["For", <InputShapes shapes={profile.input_shapes} />],
        ]}
      />
      <Findings findings={profile.findings} />
      {by === "op" ? <Ops rows={profile.by_op} /> : <Layers rows={profile.layers} />}
      <Link to={toView("graph", { colour: "seconds", timing: job })}>Colour the graph by time</Link>
    </>
  );
}

export function Measure({ params, route }: ViewProps) {
  const { signature, shapes, threads = "" } = route;
  const aside = (
    <>
      <span class="muted">TensorFlow on the server's CPU, with made-up inputs</span>
      <Select
        label="Threads"
        value={threads}
        options={[["", "all cores"], ...THREADS.map((n): [string, string] => [n, n])]}
        onChange={(chosen) => adjust({ threads: chosen })}
      />
    </>
  );
  return (
    <Card title="Measured time" aside={aside}>
      <div class="inset stack">
        <Job<Profile>
          task="profile"
          action="Measure"
          params={{ ...params, signature, shapes, threads }}
          result={(profile, _, job) => <Times profile={profile} job={job} by={route.by} />}
        />
      </div>
    </Card>
  );
}
