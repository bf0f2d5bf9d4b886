import type { ComponentChildren } from "preact";
import { adjust } from "../../host/route";
import { ShapesField, SignatureField, Switch } from "../../parts/controls";
import { FREEZE_SWITCHES } from "../../parts/flags";
import { count, counted } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Name } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Prose } from "../../parts/Prose";
import { Badge, Findings, Pairs, Problem } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Frozen, PassedState, PassReport } from "../../results.gen";
import type { ViewProps } from "../view";

function changes(nodes: Record<string, number>, others: number, noun: string) {
  const parts = Object.entries(nodes).map(([op, n]) => `${count(n)} ${op}`);
  const text = [...parts, ...(others ? [counted(others, noun)] : [])].join(", ");
  return text ? <span class="wrapping">{text}</span> : <span class="muted">nothing</span>;
}

const Passes = ({ passes }: { passes: PassReport[] }) => (
  <Table
    label="Passes"
    id="passes"
    rows={passes}
    empty=""
    columns={[
      { title: "Pass", cell: (row) => row.name },
      { title: "Removed", cell: (row) => changes(row.removed, row.control_edges, "control edge") },
      { title: "Added", cell: (row) => changes(row.added, row.attributes, "attribute") },
    ]}
  />
);

const feeding = ({ input, start, output }: PassedState) => (
  <p class="wrapping">
    Feed <Name text={input} most={110} /> with {start ? <Name text={start} most={110} /> : "zeros"}{" "}
    first, then with <Name text={output} most={110} />.
  </p>
);

function FrozenGraph({ frozen, fileUrl }: { frozen: Frozen; fileUrl: string }) {
  if (!frozen.path) return <Problem text={`Verification failed: ${frozen.reason}`} />;
  const lines = (texts: string[]) =>
    texts.map((text) => (
      <div class="wrapping">
        <Name text={text} most={110} />
      </div>
    ));
  const ends = (side: Record<string, string>) =>
    lines(Object.entries(side).map(([key, tensor]) => `${key} → ${tensor}`));
  const pairs: [string, ComponentChildren][] = [
    ["Inputs", ends(frozen.inputs)],
    ["Outputs", ends(frozen.outputs)],
  ];
  if (frozen.state.length)
    pairs.push(["State", <div class="stack">{frozen.state.map(feeding)}</div>]);
  if (frozen.checkpoint) pairs.push(["Checkpoint", lines([frozen.checkpoint])]);
  return (
    <>
      <p>
        {frozen.verified ? (
          <>
            <Badge word="verified" /> The largest difference from the original is{" "}
            {decimal(frozen.largest_difference)}.
          </>
        ) : (
          <>
            <Badge word="warning" /> Not verified: <Prose text={frozen.reason} />
          </>
        )}
      </p>
      <Findings findings={frozen.findings} />
      <Pairs pairs={pairs} />
      {!!frozen.passes.length && <Passes passes={frozen.passes} />}
      <a href={fileUrl} download>
        Download frozen.pb ({counted(frozen.node_count, "node")})
      </a>
    </>
  );
}

export function Freeze({ params, route, signatures }: ViewProps) {
  const { signature, shapes, optimize, pass_state } = route;
  return (
    <div class="inset stack">
      <div class="toolbar">
        <SignatureField keys={signatures} />
        <ShapesField />
        {Object.entries(FREEZE_SWITCHES).map(([key, label]) => (
          <Switch
            label={label}
            on={!!route[key]}
            onChange={(on) => adjust({ [key]: on ? "1" : "" })}
          />
        ))}
      </div>
      <Job<Frozen>
        task="freeze"
        action="Freeze"
        params={{ ...params, signature, shapes, optimize, pass_state }}
        result={(frozen, fileUrl) => <FrozenGraph frozen={frozen} fileUrl={fileUrl} />}
      />
    </div>
  );
}
