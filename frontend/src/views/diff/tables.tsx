import type { ComponentChildren } from "preact";
import { toView } from "../../host/route";
import { count } from "../../parts/format";
import { Few, Link, Name, NodeLink } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Badge } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Diff, LayerChange, LayerMatch } from "../../results.gen";

export function ChangedLayers({ layers, base }: { layers: LayerChange[]; base: string }) {
  return (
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
  );
}

export function ChangedNodes({ diff, base }: { diff: Diff; base: string }) {
  return (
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
  );
}

export function ChangedWeights({ diff }: { diff: Diff }) {
  return (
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
          title: "Layer",
          by: (row) => row.layer ?? "",
          cell: (row) => <Name text={row.layer ?? ""} most={40} />,
        },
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
  );
}

export function MatchedLayers({ matches }: { matches: LayerMatch[] }) {
  const names = (layers: string[], each: (name: string) => ComponentChildren) =>
    layers.length ? <Few items={layers} most={4} each={each} /> : <Badge word="unmatched" />;
  return (
    <Table
      label="Matched layers"
      id="layers"
      rows={matches}
      columns={[
        {
          title: "In the other model",
          cell: (row) => names(row.old, (name) => <Name text={name} most={36} />),
        },
        {
          title: "In this one",
          cell: (row) => names(row.new, (name) => <NodeLink node={name} most={36} />),
        },
      ]}
    />
  );
}
