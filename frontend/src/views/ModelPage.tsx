import { useEffect, useRef } from "preact/hooks";
import { go, type Route, toView } from "../host/route";
import { urlOf } from "../host/server";
import { FilesState } from "../host/useAnswer";
import type { Models } from "../host/useModels";
import { Select } from "../parts/controls";
import { Fallback, Fallbacks } from "../parts/fallback";
import { bytes, kindName } from "../parts/format";
import { Link, Name } from "../parts/links";
import { Live } from "../parts/Live";
import { Topic } from "../parts/Prose";
import { Badge, Problem } from "../parts/states";
import type { ModelSummary } from "../results.gen";
import { missingChoice } from "./missingChoice";
import { previousVersion, stateOf, type ViewProps } from "./view";
import { type View, viewsOf } from "./views";

function Tabs({ views, current, model }: { views: View[]; current: string; model: string }) {
  const groups = [...new Set(views.map(({ group }) => group))];
  const bar = useRef<HTMLElement>(null);
  // On a narrow screen the bar scrolls.
  useEffect(() => {
    const [all, shown] = [bar.current, bar.current?.querySelector("[aria-current]")];
    if (!all || !shown) return;
    const [outer, inner] = [all.getBoundingClientRect(), shown.getBoundingClientRect()];
    all.scrollLeft += inner.x + inner.width / 2 - outer.x - outer.width / 2;
  }, [current]);
  return (
    <nav class="tabs" aria-label="Views" ref={bar}>
      {groups.map((group) => (
        <div role="group" aria-label={group || undefined} data-title={group}>
          {views
            .filter((view) => view.group === group)
            .map(({ key, label }) => (
              <Link to={toView(key, { model })} current={key === current}>
                {label}
              </Link>
            ))}
        </div>
      ))}
    </nav>
  );
}

interface Props {
  model: ModelSummary;
  list: Models;
  route: Route;
  views: View[];
}

export function ModelPage({ model, list, route, views: all }: Props) {
  const views = viewsOf(model, all);
  const { key: view = "", Component: Shown } =
    views.find(({ key }) => key === route.view) ?? views[0] ?? {};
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
          <Live>
            {list.models.length > 1 && (
              <Link to={{}} class="back">
                All models
              </Link>
            )}
          </Live>
          <h1 tabIndex={-1} data-home={model.error ? true : undefined}>
            <Name text={title} most={64} />
          </h1>
          <Badge word={kindName(model.kind)} />
          <span class="muted">{bytes(model.size)}</span>
          <Live>
            {versions.length > 1 && (
              <Select
                label="Version"
                value={model.path}
                options={versions.map(({ path, version }) => [path, String(version ?? path)])}
                onChange={(path) => go({ model: path, view })}
              />
            )}
          </Live>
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
          <Live>
            {!model.error && (
              <a
                class="button"
                download
                href={urlOf("report", { ...props.params, base: base?.path })}
                title={`One HTML file to share${base ? `, with the changes since ${base.path}` : ""}`}
              >
                Report
              </a>
            )}
          </Live>
        </div>
        {!model.error && <Tabs views={views} current={view} model={model.path} />}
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
                  {Shown && <Shown {...props} />}
                </div>
              </Topic.Provider>
            </FilesState.Provider>
          )}
        </Fallbacks>
      )}
    </main>
  );
}
