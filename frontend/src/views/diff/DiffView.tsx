import { useState } from "preact/hooks";
import { report } from "../../host/report";
import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Select } from "../../parts/controls";
import { bytes, compact, count, counted, visible } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { Card, Figures, Findings, Loaded, Pairs } from "../../parts/states";
import type { Diff, Figure } from "../../results.gen";
import { previousVersion, type ViewProps } from "../view";
import { BothVersions } from "./BothVersions";
import { RunBoth } from "./RunBoth";
import { ChangedLayers, ChangedNodes, ChangedWeights, MatchedLayers } from "./tables";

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

function Nodes({ diff, base, isOpen }: { diff: Diff; base: string; isOpen: boolean }) {
  const names = (ops: string[]) => (
    <Few items={ops} most={20} each={(op) => <Name text={op} most={120} />} />
  );
  const ops = Object.entries({
    Added: diff.ops_added,
    Removed: diff.ops_removed,
    Redefined: diff.op_definitions,
  }).filter(([, found]) => found.length);
  const [startsOpen] = useState(isOpen);
  if (!ops.length && !diff.nodes.length) return null;
  return (
    <details class="card" open={startsOpen}>
      <summary>Nodes and ops: {counted(diff.nodes.length, "changed node")}</summary>
      {ops.length > 0 && (
        <Pairs pairs={ops.map(([title, found]) => [`${title} ops`, names(found)])} />
      )}
      {diff.changed_layers.length > 0 && <ChangedLayers layers={diff.changed_layers} base={base} />}
      <ChangedNodes diff={diff} base={base} />
    </details>
  );
}

function Changes({ diff, base, model, params, route }: ViewProps & { diff: Diff; base: string }) {
  const weightCounts = Object.entries(diff.weight_counts).map(
    ([status, n]) => `${count(n)} ${status}`,
  );
  const hasLayers =
    diff.compared === "models" &&
    (diff.changed_layers.length > 0 || diff.weights.some(({ layer }) => layer));
  const canRun = diff.compared !== "weights" && !diff.identical && !report;
  const changed =
    diff.nodes.find(({ signature }) => signature === route.signature) ?? diff.nodes[0];
  const drawing = changed && (
    <Link to={toView("graph", { base, signature: changed.signature })}>Draw the changes</Link>
  );
  // A saved link may lead to a page or an order of one of the folded tables.
  const isLinked = Object.keys(route).some((key) => /^(page|sort)(\.layers)?$/.test(key));
  return (
    <>
      <Figures figures={[["Verdict", diff.verdict], ...diff.figures.map(figure)]} />
      <Card title="What changed" aside={drawing}>
        {diff.summary.length > 0 && (
          <ul class="sentences">
            {diff.summary.map((sentence) => (
              <li>{visible(sentence)}</li>
            ))}
          </ul>
        )}
        <Findings findings={diff.findings} />
        {!diff.summary.length && !diff.findings.length && (
          <p class="empty">
            {diff.identical
              ? "Nothing that can change behaviour, in any graph, weight, table or asset."
              : "Only what is listed below."}
          </p>
        )}
      </Card>
      {canRun && <RunBoth params={params} base={base} diff={diff} />}
      {diff.matched_layers && (
        <Card title="Matched layers">
          <MatchedLayers matches={diff.matched_layers} />
        </Card>
      )}
      {hasLayers && (
        <Card title="Both versions, by layer" aside={<span class="muted">in running order</span>}>
          <BothVersions diff={diff} params={params} base={base} model={model.path} />
        </Card>
      )}
      <Nodes diff={diff} base={base} isOpen={isLinked || !hasLayers} />
      <Card title="Weights" aside={<span class="muted">{weightCounts.join(", ")}</span>}>
        <ChangedWeights diff={diff} />
      </Card>
    </>
  );
}

export function DiffView(props: ViewProps) {
  const { model, models, params, route } = props;
  const others = models.filter(({ path, error }) => path !== model.path && !error);
  const previous = previousVersion(model, models);
  const base = report?.base ?? route.base ?? previous?.path;
  const answer = useAnswer<Diff>("diff", base ? { ...params, base } : null);
  if (!others.length && !report)
    return <p class="card empty">The logdir holds no other model to compare with.</p>;
  return (
    <>
      <div class="toolbar">
        {report ? (
          <span>
            Changes since <Name text={base ?? ""} />
          </span>
        ) : (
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
        )}
      </div>
      {base && (
        <Loaded answer={answer}>{(diff) => <Changes {...props} diff={diff} base={base} />}</Loaded>
      )}
    </>
  );
}
