import { useState } from "preact/hooks";
import { type Route, toView } from "../../host/route";
import type { Params } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { count, counted, shapeText, visible } from "../../parts/format";
import { Link, Name } from "../../parts/links";
import { Badge, Loaded } from "../../parts/states";
import type { Diff, SideBySide, SummaryRow } from "../../results.gen";
import { type Line, lines, type Run, runs } from "./runs";

const MORE_AT_A_TIME = 200;
const MOST_RUNS = 100;

function LayerBox({ layer, tone, to }: { layer: SummaryRow | null; tone: string; to: Route }) {
  if (!layer) return <span class="gap" />;
  return (
    <Link to={to} class={`layer-box tone-${tone}`}>
      <Name text={layer.name} most={44} />
      <span class="muted">
        {[
          visible(layer.kind),
          layer.output_shapes.slice(0, 2).map(shapeText).join(" "),
          layer.parameters ? counted(layer.parameters, "parameter") : "",
        ]
          .filter(Boolean)
          .join(" · ")}
      </span>
    </Link>
  );
}

interface Place {
  base: string;
  signature: string;
}

function Pair({ line, place }: { line: Line; place: Place }) {
  const { status, node } = line;
  const to = toView("graph", node ? { ...place, node } : { ...place, find: line.new?.path });
  const tone = { same: "other", retrained: "layer" }[status as string] ?? status;
  return (
    <li data-status={status}>
      <LayerBox layer={line.old} tone={tone} to={to} />
      <LayerBox layer={line.new} tone={tone} to={to} />
      <span class="remark">
        {status !== "same" && <Badge word={status} />} {visible(line.details.join(", and "))}
      </span>
    </li>
  );
}

function RunOfLayers({ run, place }: { run: Run; place: Place }) {
  const isQuiet = run.lines.every(({ status }) => status === "same" || status === "retrained");
  const [head, setHead] = useState(isQuiet ? 1 : 12);
  const hidden = run.lines.length - head > 3 ? run.lines.slice(head, -1) : [];
  const retrained = hidden.filter(({ status }) => status === "retrained").length;
  const pair = (line: Line) => <Pair line={line} place={place} />;
  if (!hidden.length) return <>{run.lines.map(pair)}</>;
  return (
    <>
      {run.lines.slice(0, head).map(pair)}
      <li class="folded">
        <button class="quiet" onClick={() => setHead(head + MORE_AT_A_TIME)}>
          {counted(hidden.length, "more layer")}
          {retrained > 0 && `, ${count(retrained)} retrained`}
        </button>
      </li>
      {run.lines.slice(-1).map(pair)}
    </>
  );
}

/** The layers of the two versions in running order, each beside its counterpart. */
export function BothVersions(props: { diff: Diff; params: Params; base: string; model: string }) {
  const { diff, base } = props;
  const answer = useAnswer<SideBySide>("diff_layers", { ...props.params, base });
  const [most, setMost] = useState(MOST_RUNS);
  return (
    <Loaded answer={answer}>
      {({ rows, signature }) => {
        const all = runs(lines(rows, diff));
        return (
          <ol class="versions" aria-label="Layers of both versions">
            <li class="heading">
              <Name text={base} most={40} />
              <Name text={props.model} most={40} />
            </li>
            {all.slice(0, most).map((run) => (
              <RunOfLayers key={`${base} ${run.first}`} run={run} place={{ base, signature }} />
            ))}
            {all.length > most && (
              <li class="folded">
                <button class="quiet" onClick={() => setMost(most + MOST_RUNS)}>
                  Further layers
                </button>
              </li>
            )}
          </ol>
        );
      }}
    </Loaded>
  );
}
