import { useEffect, useRef, useState } from "preact/hooks";
import { report } from "../../host/report";
import { adjust, go, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { type Options, Select, ShapesField, Switch } from "../../parts/controls";
import { FunctionFallback } from "../../parts/fallback";
import { counted } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { Live } from "../../parts/Live";
import { Busy, Problem } from "../../parts/states";
import type {
  OpCounts,
  Scene,
  SceneConflict,
  SceneShapes,
  SceneValues,
  Whereabouts,
} from "../../results.gen";
import { functionsOf } from "../functions";
import type { ViewProps } from "../view";
import { Canvas } from "./Canvas";
import { foldOf } from "./fold";
import { ERRORS, MEASURES, painter, TIMES } from "./painter";
import { Panel } from "./Panel";
import { Search } from "./Search";
import { type Drawing, useLayout } from "./useLayout";

const flag = (on: boolean) => (on ? "1" : "");

/** Turns a link to a node as the file names it into the view that shows it. */
function Finder({ params, route }: ViewProps) {
  const { data, error } = useAnswer<Whereabouts>("graph_locate", {
    ...params,
    signature: route.signature,
    node: route.find,
  });
  useEffect(() => {
    if (!data) return;
    const { signature, whole, plumbing, inlined, function: name } = data.subject;
    const shown = {
      signature: signature === "inferred" ? "" : (signature ?? ""),
      function: name ?? "",
    };
    go(
      toView("graph", {
        ...shown,
        whole: flag(whole),
        plumbing: flag(plumbing),
        calls: flag(!inlined),
        node: data.box,
      }),
      true,
    );
  }, [data]);
  return (
    <div class="page">{error ? <Problem text={error} /> : <Busy text="Finding the node…" />}</div>
  );
}

function SubjectField({ params, route, signatures, isReady }: ViewProps & { isReady: boolean }) {
  const functions = functionsOf(
    useAnswer<OpCounts>("ops", isReady && !route.base ? params : null).data,
  );
  // A report draws the changes only of signatures that have some.
  const isDrawn = (signature: string) =>
    report?.has({ view: "graph", base: route.base, signature }) ?? true;
  const first: [string, string] = ["", signatures.length ? "default signature" : "main graph"];
  const options: Options = [
    ...(isDrawn("") ? [first] : []),
    ...signatures.filter(isDrawn).map((key): [string, string] => [`signature ${key}`, key]),
    ...(signatures.length && !route.base && !report
      ? [["whole 1", "whole graph"] as [string, string]]
      : []),
    ...functions.map((name): [string, string] => [`function ${name}`, `ƒ ${name}`]),
  ];
  const kind = (["function", "whole", "signature"] as const).find((key) => route[key]);
  const choose = (choice: string) => {
    const [key = "", ...value] = choice.split(" ");
    go(
      toView("graph", {
        signature: "",
        base: route.base,
        colour: route.colour,
        job: route.job,
        timing: route.timing,
        search: route.search,
        ...(key && { [key]: value.join(" ") }),
      }),
    );
  };
  return (
    <Select
      label="Show"
      value={kind && (signatures.length || kind === "function") ? `${kind} ${route[kind]}` : ""}
      options={options}
      onChange={choose}
    />
  );
}

function colourings({ model, route }: ViewProps): Options {
  const options: Options = [["family", "Op family"]];
  if (model.kind === "tflite") options.push(["precision", "Number type"]);
  else if (model.kind !== "keras") options.push(["device", "Device"]);
  return [
    ...options,
    ...Object.entries({ ...MEASURES, ...(route.job && ERRORS), ...(route.timing && TIMES) }),
  ];
}

function isWithin(scene: Scene, id: string, group: string): boolean {
  const parent = scene.items.find((item) => item.id === id)?.parent;
  return parent !== undefined && (parent === group || isWithin(scene, parent, group));
}

function Conflicts(props: { conflicts: SceneConflict[]; onPick: (node: string) => void }) {
  if (!props.conflicts.length) return null;
  return (
    <p class="problem conflicts" role="status">
      Shapes do not fit at{" "}
      <Few
        items={props.conflicts}
        each={({ node }) => (
          <button class="quiet" onClick={() => props.onPick(node)}>
            <Name text={node} most={36} />
          </button>
        )}
      />
    </p>
  );
}

function Explorer(props: ViewProps) {
  const { params, route } = props;
  const {
    signature,
    whole,
    plumbing,
    calls,
    base,
    root,
    toggled = "",
    node,
    shapes,
    trace,
  } = route;
  const fold = foldOf(route);
  const chosen = { signature, function: route.function, whole, plumbing, calls, base };
  const subject = { ...params, ...chosen, fold };
  const [picks, setPicks] = useState(0);
  const pick = (id: string) => {
    adjust({ node: id });
    setPicks(picks + 1);
  };
  // The server is asked to reveal a selection only when it is not already drawn.
  const [reveal, setReveal] = useState(node);
  const shown = { ...subject, root, toggled, reveal };
  const answer = useAnswer<Scene>("graph", shown);
  const { drawing, error: layoutError } = useLayout(answer.data);
  const isCurrent = !answer.loading && !!drawing && drawing.scene === answer.data;
  const drawnSubject = useRef("");
  if (isCurrent) drawnSubject.current = JSON.stringify([subject, drawing.scene.root]);
  useEffect(() => {
    if (node && isCurrent && !drawing.layout.boxes.has(node)) setReveal(node);
  }, [node, picks, isCurrent]);

  // Further questions would compete with the painting.
  const [painted, setPainted] = useState<Drawing>();
  useEffect(() => setPainted(drawing), [drawing]);
  const isPainted = isCurrent && painted === drawing;

  const colour = base ? "status" : (route.colour ?? "family");
  const overlay = <T,>(name: string, wanted: unknown, more = {}) => {
    const found = useAnswer<T>(name, isPainted && wanted ? { ...shown, shapes, ...more } : null);
    return { data: found.loading ? undefined : found.data, error: found.error };
  };
  const labels = overlay<SceneShapes>("graph_shapes", true);
  const costs = overlay<SceneValues>("graph_cost", colour in MEASURES, { measure: colour });
  const errors = overlay<SceneValues>("graph_error", colour in ERRORS, {
    measure: colour,
    job: route.job,
  });
  const times = overlay<SceneValues>("graph_time", colour in TIMES, { job: route.timing });
  const measured = colour in ERRORS ? errors : colour in TIMES ? times : costs;
  const traced = overlay<SceneValues>("graph_trace", trace && node, { node, direction: trace });
  const { paint, legend } = painter({
    colour,
    items: drawing?.scene.items ?? [],
    costs: measured.data?.values,
    traced: traced.data?.values,
    conflicts: labels.data?.conflicts,
  });

  const error = answer.error ?? layoutError ?? labels.error ?? measured.error;
  const selected =
    node &&
    drawing &&
    (drawing.layout.boxes.has(node) || node !== reveal ? node : (drawing.scene.revealed ?? node));
  const toggle = (id: string) => {
    const flipped = new Set(drawing?.scene.toggled);
    if (!flipped.delete(id)) flipped.add(id);
    setReveal(undefined);
    const kept = drawing && selected && isWithin(drawing.scene, selected, id) ? id : selected;
    adjust({ toggled: [...flipped].join("\n"), fold, node: kept });
  };
  return (
    <>
      <div class="toolbar strip">
        <SubjectField {...props} isReady={!!painted || !!error} />
        <Search params={subject} onPick={pick} />
        {base ? (
          <Link to={toView("diff", { base })}>
            Changes since <Name text={base} most={30} />
          </Link>
        ) : (
          <>
            <Select
              label="Colour"
              value={colour}
              options={colourings(props)}
              onChange={(key) => adjust({ colour: key })}
            />
            <Live>
              <Switch
                label="Fold repeats"
                on={fold === "1" ? (drawing?.scene.folds_repeats ?? true) : fold !== "0"}
                onChange={(on) =>
                  adjust({ fold: on ? "all" : "0", toggled: "", root: "", node: "" })
                }
              />
              <Switch
                label="Plumbing"
                on={!!plumbing}
                onChange={(on) => adjust({ plumbing: flag(on), toggled: "", node: "" })}
              />
              <Switch
                label="Inline calls"
                on={!calls}
                onChange={(on) => adjust({ calls: flag(!on), toggled: "", node: "" })}
              />
            </Live>
          </>
        )}
        <ShapesField />
      </div>
      <FunctionFallback error={answer.error} />
      <div class="explorer">
        <div class="stage" aria-busy={!isCurrent && !error}>
          {drawing && !answer.error && (
            <Canvas
              drawing={drawing}
              subject={drawnSubject.current}
              selected={selected}
              picks={picks}
              labels={labels.data?.edges}
              paint={paint}
              onSelect={(id) => adjust({ node: id })}
              onToggle={toggle}
            />
          )}
          <div class="overlay">
            {drawing && (
              <nav class="crumbs" aria-label="Breadcrumbs">
                <Link to={{ ...route, root: "", toggled: "", fold }}>
                  {counted(drawing.scene.node_count, "node")}
                </Link>
                {drawing.scene.breadcrumbs.map((crumb) => (
                  <Link to={{ ...route, root: crumb.id, toggled: "", fold }}>
                    <Name text={crumb.label} most={28} />
                  </Link>
                ))}
                {drawing.scene.truncated && (
                  <span class="muted">
                    {report
                      ? "Some groups stay closed: too much is open, or the report lacks their contents."
                      : "Too much is open, so some groups stay closed."}
                  </span>
                )}
              </nav>
            )}
            {error ? <Problem text={error} /> : !isCurrent && <Busy text="Drawing…" />}
            <Conflicts conflicts={labels.data?.conflicts ?? []} onPick={pick} />
          </div>
          <div class="legends">
            {legend.map(([text, tone]) => (
              <span class={`legend tone-${tone}`}>{text}</span>
            ))}
          </div>
        </div>
        {node && <Panel params={{ ...subject, shapes }} node={node} />}
      </div>
    </>
  );
}

export const GraphView = (props: ViewProps) =>
  props.route.find ? <Finder {...props} /> : <Explorer {...props} />;
