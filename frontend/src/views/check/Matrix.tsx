import { useRef } from "preact/hooks";
import { report } from "../../host/report";
import { FilesState, useAnswer } from "../../host/useAnswer";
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
  const cell = useRef<HTMLSpanElement>(null);
  const params = { model, target, meta_graph: metaGraph, device };
  const { data, error, loading } = useAnswer<Check>("check", { ...params, quick: 1 }, cell);
  // The note under the table says for all cells that checksums are left out.
  const findings = data?.findings.filter(({ code }) => code !== "checksums-skipped");
  const isClear = findings?.every(({ severity }) => severity === "info");
  return (
    <span ref={cell} class="verdict">
      {loading ? (
        <span class="muted">…</span>
      ) : (
        <Link to={{ ...params, view: "check" }} title={error ?? findings?.[0]?.message}>
          <Badge word={isClear ? "ok" : (data?.verdict ?? "unknown")} />
        </Link>
      )}
    </span>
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
    title: target,
    cell: ({ path, state }) => (
      <FilesState.Provider value={state ?? ""}>
        <Verdict model={path} target={target} {...rest} />
      </FilesState.Provider>
    ),
  });
  const forFrozenGraphs = models.some(({ kind }) => kind === "graph_def") ? ["opencv"] : [];
  return (
    <Loaded answer={useAnswer<Targets>("targets", {})}>
      {({ defaults }) => (
        <div>
          <Table
            label="Models by targets"
            rows={models}
            columns={[named, ...[...new Set([...defaults, ...forFrozenGraphs])].map(column)]}
          />
          <p class="inset muted">
            {report
              ? "These are predictions. Open one for its findings."
              : "These are predictions, made without reading the weights' checksums. Open one to have them read, and to confirm it."}
          </p>
        </div>
      )}
    </Loaded>
  );
}
