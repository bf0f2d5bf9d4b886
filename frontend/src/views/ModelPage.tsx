import type { ComponentType } from "preact";
import { go, type Route, toView } from "../host/route";
import { FilesState } from "../host/useAnswer";
import type { Models } from "../host/useModels";
import { Select } from "../parts/controls";
import { Fallback, Fallbacks } from "../parts/fallback";
import { bytes, kindName } from "../parts/format";
import { Link, Name } from "../parts/links";
import { Topic } from "../parts/Prose";
import { Badge, Problem } from "../parts/states";
import type { ModelSummary } from "../results.gen";
import { CheckView } from "./check/CheckView";
import { CostView } from "./cost/CostView";
import { DiffView } from "./diff/DiffView";
import { ExportView } from "./export/ExportView";
import { GraphView } from "./graph/GraphView";
import { missingChoice } from "./missingChoice";
import { CollectionsView } from "./ops/CollectionsView";
import { OpListView } from "./ops/OpListView";
import { OpsView } from "./ops/OpsView";
import { SignaturesView } from "./signatures/SignaturesView";
import { SummaryView } from "./summary/SummaryView";
import { previousVersion, stateOf, type ViewProps } from "./view";
import { WeightsView } from "./weights/WeightsView";

const VIEWS: Record<string, [string, ComponentType<ViewProps>]> = {
  signatures: ["Signatures", SignaturesView],
  graph: ["Graph", GraphView],
  summary: ["Summary", SummaryView],
  ops: ["Ops", OpsView],
  op_list: ["Op list", OpListView],
  weights: ["Weights", WeightsView],
  cost: ["Cost", CostView],
  check: ["Check", CheckView],
  diff: ["Diff", DiffView],
  export: ["Convert", ExportView],
  collections: ["Collections", CollectionsView],
};

// The question that a view asks, where a kind of model may have no answer to it.
const QUESTIONS: Record<string, string> = {
  ...Object.fromEntries(
    ["signatures", "graph", "summary", "ops", "op_list", "cost", "check"].map((v) => [v, "graph"]),
  ),
  export: "convert",
  collections: "collections",
};

function viewsOf({ unanswered }: ModelSummary): [string, string][] {
  return Object.entries(VIEWS)
    .filter(([key]) => !unanswered.includes(QUESTIONS[key] ?? ""))
    .map(([key, [label]]) => [key, key === "check" && unanswered.includes(key) ? "Audit" : label]);
}

export function ModelPage({
  model,
  list,
  route,
}: {
  model: ModelSummary;
  list: Models;
  route: Route;
}) {
  const views = viewsOf(model);
  const [view = "signatures"] = views.find(([key]) => key === route.view) ?? views[0] ?? [];
  const View = VIEWS[view]?.[1] ?? SignaturesView;
  const index = Number(route.meta_graph ?? model.default_meta_graph);
  const versions = list.models.filter(({ group }) => group === model.group);
  const title = model.path === "." ? (list.roots[0] ?? ".") : model.path;
  const props: ViewProps = {
    model,
    models: list.models,
    route,
    params: { model: model.path, meta_graph: index },
    signatures: model.meta_graphs[index]?.signatures ?? [],
  };
  const missing = missingChoice(model, list, route);
  const base = route.base
    ? list.models.find(({ path }) => path === route.base)
    : view === "diff"
      ? previousVersion(model, list.models)
      : undefined;
  return (
    <main class="model">
      <div class="masthead">
        <div class="heading">
          {list.models.length > 1 && (
            <Link to={{}} class="back">
              All models
            </Link>
          )}
          <h1 tabIndex={-1} data-home={model.error ? true : undefined}>
            <Name text={title} most={64} />
          </h1>
          <Badge word={kindName(model.kind)} />
          <span class="muted">{bytes(model.size)}</span>
          {versions.length > 1 && (
            <Select
              label="Version"
              value={model.path}
              options={versions.map(({ path, version }) => [path, String(version ?? path)])}
              onChange={(path) => go({ model: path, view })}
            />
          )}
          {model.meta_graphs.length > 1 && (
            <Select
              label={model.kind === "event_file" ? "Graph" : "Tags"}
              value={String(index)}
              options={model.meta_graphs.map(({ label }, i) => [
                String(i),
                model.kind === "event_file" ? `${i + 1}. ${label}` : label,
              ])}
              onChange={(meta_graph) => go({ model: model.path, meta_graph, view })}
            />
          )}
        </div>
        {!model.error && (
          <nav class="tabs" aria-label="Views">
            {views.map(([key, label]) => (
              <Link to={toView(key, { model: model.path })} current={key === view}>
                {label}
              </Link>
            ))}
          </nav>
        )}
      </div>
      {model.error ? (
        <div class="page">
          <Problem text={model.error} />
        </div>
      ) : (
        <Fallbacks place={`${model.path} ${view}`}>
          {missing ? (
            <Fallback {...missing} />
          ) : (
            <FilesState.Provider value={stateOf([model, base])}>
              <Topic.Provider
                value={{
                  params: { ...props.params, signature: route.signature, shapes: route.shapes },
                }}
              >
                <div
                  class={view === "graph" ? "fill" : "page stack"}
                  key={`${model.path} ${view} ${index}`}
                >
                  <View {...props} />
                </div>
              </Topic.Provider>
            </FilesState.Provider>
          )}
        </Fallbacks>
      )}
    </main>
  );
}
