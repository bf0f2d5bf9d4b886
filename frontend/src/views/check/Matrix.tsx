import { useAnswer } from "../../host/server";
import { Link, Name } from "../../parts/links";
import { Badge, Loaded } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { Check, ModelSummary } from "../../results.gen";

export interface Targets {
  defaults: string[];
  releases: string[];
}

interface CellProps {
  model: string;
  target: string;
  metaGraph?: string;
  device?: string;
}

function Verdict({ model, target, metaGraph, device }: CellProps) {
  const { data, error, loading } = useAnswer<Check>("check", {
    model,
    target,
    meta_graph: metaGraph,
    device,
  });
  if (error) return <span title={error}>unknown</span>;
  if (!data || loading) return <span class="muted">…</span>;
  return (
    <Link
      to={{ model, meta_graph: metaGraph, view: "check", target, device }}
      title={data.findings[0]?.message}
    >
      <Badge word={data.verdict} />
    </Link>
  );
}

/** Models by targets. */
export function Matrix({
  models,
  ...rest
}: {
  models: ModelSummary[];
  metaGraph?: string;
  device?: string;
}) {
  const named: Column<ModelSummary> = {
    title: "Model",
    by: ({ path }) => path,
    cell: ({ path }) => (
      <Link to={{ model: path, view: "check" }}>
        <Name text={path} most={44} />
      </Link>
    ),
  };
  const column = (target: string): Column<ModelSummary> => ({
    title: target + (target.startsWith("tf:") ? "" : " *"),
    cell: ({ path }) => <Verdict model={path} target={target} {...rest} />,
  });
  return (
    <Loaded answer={useAnswer<Targets>("targets", {})}>
      {({ defaults }) => (
        <div>
          <Table
            label="Models by targets"
            rows={models}
            columns={[named, ...defaults.map(column)]}
          />
          <p class="inset muted">* A prediction from that project's op tables.</p>
        </div>
      )}
    </Loaded>
  );
}
