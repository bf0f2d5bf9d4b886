import { useEffect, useMemo, useState } from "preact/hooks";
import { adjust, type Route } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import type { Models } from "../../host/useModels";
import { Segments, Switch } from "../../parts/controls";
import { bytes, count, counted, date, kindName } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { Prose } from "../../parts/Prose";
import { SearchBox, useMatches } from "../../parts/search";
import { Badge, Busy, Problem } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { ModelSummary, OpSearch } from "../../results.gen";
import { Matrix } from "../check/Matrix";
import { Timeline } from "./Timeline";

const signaturesOf = (model: ModelSummary) => [
  ...new Set(model.meta_graphs.flatMap((meta) => meta.signatures)),
];

function useOpSearch(op: string | undefined) {
  const [round, setRound] = useState(0);
  const answer = useAnswer<OpSearch>("op_search", op ? { op, round } : null);
  useEffect(() => {
    if (!answer.data || answer.data.searched >= answer.data.total) return;
    const timer = setTimeout(() => setRound(round + 1), 400);
    return () => clearTimeout(timer);
  }, [answer.data]);
  return answer;
}

function Empty({ list }: { list: Models }) {
  if (!list.complete) return <Busy text="Looking for models…" />;
  return (
    <div class="welcome">
      <h1>No models yet</h1>
      <p>
        Nothing under <Name text={list.roots.join(", ") || "the logdir"} /> is a SavedModel, a
        MetaGraphDef, a GraphDef, a Keras or TFLite file, or an event file with a graph.
      </p>
      <p>
        Export one there, with <code>model.export(path)</code> or{" "}
        <code>tf.saved_model.save(model, path)</code>, and it will appear by itself.
      </p>
    </div>
  );
}

export function Repository({ list, route }: { list: Models; route: Route }) {
  const op = route.op?.trim();
  const search = useOpSearch(op);
  const filter = useMatches("model_search");
  const groups = useMemo(() => {
    const found = new Map<string, ModelSummary[]>();
    for (const model of list.models) {
      if (!found.has(model.group)) found.set(model.group, []);
      found.get(model.group)?.push(model);
    }
    return found;
  }, [list.models]);
  if (!list.models.length) {
    return (
      <main class="page">
        <Empty list={list} />
      </main>
    );
  }

  const problem = filter.error ?? search.error;
  const showAll = !!(route.versions || route.search?.trim() || op);
  const versionsOf = (model: ModelSummary) => groups.get(model.group) ?? [];
  const rows = list.models.filter(
    (model) =>
      (showAll || model.error || versionsOf(model).findLast(({ error }) => !error) === model) &&
      filter.matches(model.path) &&
      (!op || Object.hasOwn(search.data?.matches ?? {}, model.path)),
  );
  const columns: Column<ModelSummary>[] = [
    {
      title: "Model",
      by: (model) => model.path,
      cell: (model) => (
        <Link to={{ model: model.path }}>
          <Name text={model.path} most={46} />
        </Link>
      ),
    },
    {
      title: "Kind",
      by: (model) => model.kind,
      cell: (model) => <span class="nowrap">{kindName(model.kind)}</span>,
    },
    {
      title: op ? "Matching ops" : "Signatures",
      cell: (model) =>
        model.error ? (
          <span class="reason">
            <Badge word="error" />{" "}
            <Prose text={model.error.replace(`${list.roots[0]}/${model.path}`, "…")} />
          </span>
        ) : op ? (
          <Few
            items={search.data?.matches[model.path] ?? []}
            each={(op) => (
              <Link class="name" to={{ model: model.path, view: "ops", table: "nodes", op }}>
                {op}
              </Link>
            )}
          />
        ) : (
          <Few most={2} items={signaturesOf(model)} each={(key) => <Name text={key} most={22} />} />
        ),
    },
    {
      title: "Versions",
      numeric: true,
      by: (model) => versionsOf(model).length,
      cell: (model) =>
        versionsOf(model).length > 1 && (
          <Link
            to={{ ...route, group: model.group, "page.versions": "" }}
            title="Show the timeline"
          >
            {counted(versionsOf(model).length, "version")}
          </Link>
        ),
    },
    {
      title: "TensorFlow",
      by: (model) => model.tensorflow_version ?? "",
      cell: (model) => model.tensorflow_version,
    },
    {
      title: "Size",
      numeric: true,
      by: (model) => model.size ?? 0,
      cell: (model) => bytes(model.size),
    },
    {
      title: "Modified",
      numeric: true,
      by: (model) => model.modified ?? 0,
      cell: (model) => date(model.modified),
    },
  ];
  return (
    <main class="page stack">
      <div class="toolbar">
        <h1 tabIndex={-1} data-home>
          {counted(list.models.length, "model")}
        </h1>
        <span class="muted">
          <Name text={list.roots.join(", ")} />
        </span>
        {!list.complete && <Busy text="Still looking…" />}
      </div>
      <div class="toolbar">
        <SearchBox label="Filter by path or signature" />
        <SearchBox label="Which use this op?" name="op" />
        <Switch
          label="Every version"
          on={showAll}
          onChange={(on) => adjust({ versions: on ? "all" : "", page: "" })}
        />
        <Segments
          label="Columns"
          value={route.table ?? ""}
          options={[
            ["", "Details"],
            ["targets", "Targets"],
          ]}
          onChange={(table) => adjust({ table })}
        />
        {search.data && search.data.searched < search.data.total && (
          <Busy text={`Searched ${count(search.data.searched)} of ${count(search.data.total)}…`} />
        )}
      </div>
      {route.group && (
        <Timeline key={route.group} group={route.group} models={groups.get(route.group) ?? []} />
      )}
      {problem ? (
        <Problem text={problem} />
      ) : (
        <section class="card" aria-busy={filter.loading || search.loading}>
          {route.table === "targets" ? (
            <Matrix
              models={rows.filter((row) => !row.error && !row.unanswered.includes("check"))}
            />
          ) : (
            <Table label="Models" columns={columns} rows={rows} />
          )}
        </section>
      )}
    </main>
  );
}
