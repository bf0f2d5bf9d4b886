import { useMemo } from "preact/hooks";
import { adjust, currentRoute } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Select, ShapesField, SignatureField } from "../../parts/controls";
import { compact, count, shapeText, visible } from "../../parts/format";
import { Name, NodeLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { Figures, Findings, Loaded } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Summary } from "../../results.gen";
import { atLeast, Flops, InputShapes } from "../cost/figures";
import type { ViewProps } from "../view";
import { type Line, linesOf, treeOf } from "./tree";

const LINES_ON_A_PAGE = 500;

function LayerName({ line, onToggle }: { line: Line; onToggle: (id: string) => void }) {
  return (
    <span class="twig" style={{ "--depth": line.depth }}>
      {line.children.length > 0 && (
        <button
          class="quiet"
          aria-expanded={line.isOpen}
          aria-label={visible(line.label)}
          onClick={() => onToggle(line.id)}
        />
      )}
      {line.times && <span class="times">x{line.times}</span>}
      <NodeLink node={line.row.path} text={line.label} most={52} />
    </span>
  );
}

function Layers({ summary }: { summary: Summary }) {
  const tree = useMemo(() => treeOf(summary), [summary]);
  const toggled = new Set(currentRoute().toggled?.split("\n"));
  const toggle = (id: string) => {
    if (!toggled.delete(id)) toggled.add(id);
    adjust({ toggled: [...toggled].join("\n") });
  };
  return (
    <Table
      label="Layers"
      rows={linesOf(tree, toggled)}
      pageSize={LINES_ON_A_PAGE}
      empty="The signature computes nothing."
      rowClass={(line) => (line.children.length ? "subtotal" : undefined)}
      columns={[
        { title: "Layer", cell: (line) => <LayerName line={line} onToggle={toggle} /> },
        { title: "Kind", cell: ({ row }) => <Name text={row.kind} most={30} /> },
        {
          title: "Output",
          cell: ({ row }) => <Name text={row.output_shapes.map(shapeText).join(", ")} most={44} />,
        },
        { title: "Parameters", numeric: true, cell: ({ row }) => count(row.parameters) },
        {
          title: "FLOPs",
          numeric: true,
          cell: ({ row }) => <Flops row={row} of={summary.flops} />,
        },
      ]}
    />
  );
}

export function SummaryView({ params, route, signatures }: ViewProps) {
  const { signature, shapes, depth = "" } = route;
  const answer = useAnswer<Summary>("summary", { ...params, signature, shapes, depth });
  return (
    <>
      <div class="toolbar">
        <Live>
          <Select
            label="Depth"
            value={depth}
            options={[["", "all layers"], ...new Set(["1", "2", "3", "4", depth || "1"])]}
            onChange={(chosen) => adjust({ depth: chosen, toggled: "", page: "" })}
          />
        </Live>
        <SignatureField keys={signatures} />
        <ShapesField />
      </div>
      <Loaded answer={answer}>
        {(summary) => (
          <>
            <Figures
              figures={[
                ["Layers", count(summary.layers.length)],
                ["Parameters", count(summary.parameter_count)],
                ["FLOPs", atLeast(compact(summary.flops), summary.complete)],
                ["FLOPs are for", <InputShapes shapes={summary.input_shapes} />],
              ]}
            />
            <section class="card">
              <Findings findings={summary.findings} />
              <Layers summary={summary} />
            </section>
          </>
        )}
      </Loaded>
    </>
  );
}
