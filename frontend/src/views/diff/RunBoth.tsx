import { currentRoute, toView } from "../../host/route";
import type { Params } from "../../host/server";
import { useKept } from "../../host/useKept";
import { ShapesField } from "../../parts/controls";
import { counted } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Few, Link, Name } from "../../parts/links";
import { Badge, Card, Findings } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Diff, LayerError } from "../../results.gen";
import { ErrorPlot } from "./ErrorPlot";
import { percent } from "./errorScale";
import { OutputTable } from "./OutputTable";

const OF_INPUTS = ["input-added", "input-removed", "input-changed"];
const OF_RUNNING = ["inputs-clipped", "loaders-disagree"];

function Errors({ diff, job }: { diff: Diff; job: string }) {
  const rows = diff.layers ?? [];
  const drawn = { colour: "added", job };
  const to = (row: LayerError) => toView("graph", { ...drawn, node: row.other_nodes.at(-1) });
  const culprit = rows.find(({ name }) => name === diff.culprit);
  return (
    <>
      <Findings findings={diff.findings.filter(({ code }) => OF_RUNNING.includes(code))} />
      <p role="status">
        {culprit ? (
          <>
            <Link to={to(culprit)}>
              <Name text={culprit.name} />
            </Link>{" "}
            adds the most error: <b>{percent(culprit.added)}</b> of its output.
          </>
        ) : rows.length ? (
          "No layer adds more than the noise of floats."
        ) : (
          "No layers could be paired."
        )}{" "}
        <span class="muted">Measured on {counted(diff.layer_rows ?? 0, "row")}.</span>{" "}
        {rows.length > 0 && <Link to={toView("graph", drawn)}>Colour the graph by error</Link>}
      </p>
      {rows.length > 0 && <ErrorPlot rows={rows} culprit={diff.culprit} to={to} />}
      <OutputTable outputs={diff.outputs ?? []} />
      <Table
        label="Error by layer"
        id="errors"
        rows={rows}
        pageSize={25}
        empty=""
        columns={[
          {
            title: "Layer",
            cell: (row) => (
              <Few items={row.covers} most={3} each={(name) => <Name text={name} most={32} />} />
            ),
          },
          {
            title: "In this model",
            cell: (row) => (
              <Link to={to(row)}>
                <Name text={row.other} most={36} />
              </Link>
            ),
          },
          {
            title: "Error",
            numeric: true,
            by: (row) => Number(row.error),
            cell: (row) => percent(row.error),
          },
          {
            title: "Adds",
            numeric: true,
            by: (row) => Number(row.added),
            cell: (row) =>
              row === culprit ? (
                <Badge word={percent(row.added)} tone="warn" />
              ) : (
                percent(row.added)
              ),
          },
        ]}
      />
    </>
  );
}

export function RunBoth({ params, base, diff }: { params: Params; base: string; diff: Diff }) {
  const hasOtherInputs = diff.findings.some(
    ({ code, severity }) => OF_INPUTS.includes(code) && severity === "breaking",
  );
  const [inputs, setInputs] = useKept(["inputs of both", params], "");
  const { signature, shapes } = currentRoute();
  const form = (
    <>
      <p class="muted">
        Runs both on the same inputs, and measures the error after each layer. Real inputs tell more
        than made-up ones.
      </p>
      <textarea
        aria-label="Inputs as JSON"
        rows={2}
        spellcheck={false}
        placeholder='Leave empty for made-up inputs, or give JSON: {"key": […]}'
        value={inputs}
        onInput={(event) => setInputs(event.currentTarget.value)}
      />
      <div class="toolbar">
        <ShapesField />
      </div>
    </>
  );
  return (
    <Card title="Error by layer">
      <div class="inset stack">
        {hasOtherInputs && <p>The inputs have changed, so there may be none that fit both.</p>}
        <Job<Diff>
          task="compare"
          action="Run both"
          slot={base}
          params={{ ...params, base, signature, shapes }}
          body={inputs.trim() || undefined}
          form={form}
          result={(diff, _, job) => <Errors diff={diff} job={job} />}
        />
      </div>
    </Card>
  );
}
