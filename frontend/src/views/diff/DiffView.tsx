import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Select } from "../../parts/controls";
import { bytes, compact, count } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Badge, Card, Figures, Findings, Loaded, Pairs } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Diff, Figure, LayerChange } from "../../results.gen";
import { previousVersion, type ViewProps } from "../view";

const FIGURES: Record<string, [string, (value: never) => string]> = {
  size: ["Size", bytes],
  parameters: ["Parameters", count],
  flops: ["FLOPs", compact],
  oldest_tensorflow: ["Oldest TensorFlow", (release: string | null) => release ?? "none"],
};

function figure({ name, before, after }: Figure): [string, string] {
  const [title, spell] = FIGURES[name] ?? [name, String];
  const [old, now] = [spell(before as never), spell(after as never)];
  return [title, old === now ? now : `${old} → ${now}`];
}

function ChangedLayers({ layers, base }: { layers: LayerChange[]; base: string }) {
  return (
    <Card title="Layers">
      <Table
        label="Changed layers"
        id="layers"
        rows={layers}
        columns={[
          { title: "Change", by: (row) => row.status, cell: (row) => <Badge word={row.status} /> },
          {
            title: "Layer",
            by: (row) => row.name,
            cell: (row) => (
              <Link to={toView("graph", { base, signature: row.signature, node: row.node })}>
                <Name text={row.name} />
              </Link>
            ),
          },
          { title: "Kind", by: (row) => row.kind, cell: (row) => <Name text={row.kind} /> },
          {
            title: "Signature",
            by: (row) => row.signature,
            cell: (row) => <Name text={row.signature} />,
          },
          {
            title: "Nodes",
            numeric: true,
            by: (row) => row.node_count,
            cell: (row) => count(row.node_count),
          },
        ]}
      />
    </Card>
  );
}

function Changes({ diff, base }: { diff: Diff; base: string }) {
  const names = (ops: string[]) => (
    <Few items={ops} most={20} each={(op) => <Name text={op} most={120} />} />
  );
  const ops = Object.entries({
    Added: diff.ops_added,
    Removed: diff.ops_removed,
    Redefined: diff.op_definitions,
  }).filter(([, found]) => found.length);
  const weightCounts = Object.entries(diff.weight_counts).map(
    ([status, n]) => `${count(n)} ${status}`,
  );
  return (
    <>
      <Figures
        figures={[
          [
            "Verdict",
            diff.identical ? "No difference" : diff.breaking ? "Breaks callers" : "Compatible",
          ],
          ...diff.figures.map(figure),
        ]}
      />
      <Card title="Signatures and assets">
        {diff.findings.length ? (
          <Findings findings={diff.findings} />
        ) : (
          <p class="empty">No change.</p>
        )}
      </Card>
      {diff.changed_layers.length > 0 && <ChangedLayers layers={diff.changed_layers} base={base} />}
      <Card
        title="Graph"
        aside={
          diff.nodes.length > 0 && <Link to={toView("graph", { base })}>Draw the changes</Link>
        }
      >
        {ops.length > 0 && (
          <Pairs pairs={ops.map(([title, found]) => [`${title} ops`, names(found)])} />
        )}
        <Table
          label="Changed nodes"
          rows={diff.nodes}
          empty="No change."
          columns={[
            {
              title: "Change",
              by: (row) => row.status,
              cell: (row) => <Badge word={row.status} />,
            },
            {
              title: "Node",
              by: (row) => row.node,
              cell: (row) => (
                <Link to={toView("graph", { base, signature: row.signature, node: row.node })}>
                  <Name text={row.node} />
                </Link>
              ),
            },
            { title: "Op", by: (row) => row.op, cell: (row) => <Name text={row.op} /> },
            {
              title: "Signature",
              by: (row) => row.signature,
              cell: (row) => <Name text={row.signature} />,
            },
            { title: "Details", cell: (row) => <code>{row.details.join("; ")}</code> },
          ]}
        />
      </Card>
      <Card title="Weights" aside={<span class="muted">{weightCounts.join(", ")}</span>}>
        <Table
          label="Changed weights"
          id="weights"
          rows={diff.weights}
          empty="No change."
          columns={[
            {
              title: "Change",
              by: (row) => row.status,
              cell: (row) => <Badge word={row.status} />,
            },
            { title: "Name", by: (row) => row.name, cell: (row) => <Name text={row.name} /> },
            {
              title: "Type",
              cell: (row) => (
                <Name
                  text={[...new Set([row.before, row.after])].filter(Boolean).join(" → ")}
                  most={70}
                />
              ),
            },
            {
              title: "Largest difference",
              numeric: true,
              by: (row) => row.largest_difference ?? 0,
              cell: (row) => decimal(row.largest_difference),
            },
            {
              title: "Relative",
              numeric: true,
              by: (row) => row.relative_difference ?? 0,
              cell: (row) => decimal(row.relative_difference),
            },
          ]}
        />
      </Card>
    </>
  );
}

export function DiffView({ model, models, params, route }: ViewProps) {
  const others = models.filter(({ path, error }) => path !== model.path && !error);
  const previous = previousVersion(model, models);
  const base = route.base ?? previous?.path;
  const answer = useAnswer<Diff>("diff", base ? { ...params, base } : null);
  if (!others.length)
    return <p class="card empty">The logdir holds no other model to compare with.</p>;
  return (
    <>
      <div class="toolbar">
        <Select
          label="Changes since"
          value={base ?? ""}
          options={[
            ["", "choose a model"],
            ...others.map(({ path }): [string, string] => [
              path,
              path + (path === previous?.path ? " (previous version)" : ""),
            ]),
          ]}
          onChange={(path) =>
            adjust({ base: path, page: "", "page.layers": "", "page.weights": "" })
          }
        />
      </div>
      {base && <Loaded answer={answer}>{(diff) => <Changes diff={diff} base={base} />}</Loaded>}
    </>
  );
}
