import { useEffect, useMemo, useState } from "preact/hooks";
import { adjust, type Route } from "../../host/route";
import { useAnswer } from "../../host/server";
import type { Models } from "../../host/useModels";
import { SearchBox, Segments, Switch } from "../../parts/controls";
import { bytes, count, counted, date, kindName } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { Badge, Busy, Card, Problem, Prose } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { ModelSummary, OpSearch } from "../../results.gen";
import { Matrix } from "../check/Matrix";
import { Timeline } from "./Timeline";

const signaturesOf = (model: ModelSummary) => [
  ...new Set(model.meta_graphs.flatMap((meta) => meta.signatures)),
];

function useOpSearch(op: string | undefined, revision: number) {
  const [round, setRound] = useState(0);
  const answer = useAnswer<OpSearch>("op_search", op ? { op, round, revision } : null);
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
        MetaGraphDef, a GraphDef or an event file with a graph.
      </p>
      <p>
        Export one there, with <code>model.export(path)</code> or{" "}
        <code>tf.saved_model.save(model, path)</code>, and it will appear by itself.
      </p>
    </div>
  );
}

export function Repository({ list, route }: { list: Models; route: Route }) {
  const search = useOpSearch(route.op, list.revision);
  const groups = useMemo(() => {
    const found = new Map<string, ModelSummary[]>();
    for (const model of list.models)
      found.set(model.group, [...(found.get(model.group) ?? []), model]);
    return found;
  }, [list.models]);
  if (!list.models.length) {
    return (
      <main class="page">
        <Empty list={list} />
      </main>
    );
  }

  const words = (route.search ?? "").toLowerCase();
  const showAll = !!(route.versions || words || route.op);
  const versionsOf = (model: ModelSummary) => groups.get(model.group) ?? [];
  const rows = list.models.filter(
    (model) =>
      (showAll || model.error || versionsOf(model).findLast(({ error }) => !error) === model) &&
      [model.path, kindName(model.kind), ...signaturesOf(model)]
        .join("\n")
        .toLowerCase()
        .includes(words) &&
      (!route.op || Object.hasOwn(search.data?.matches ?? {}, model.path)),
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
      title: route.op ? "Matching ops" : "Signatures",
      cell: (model) =>
        model.error ? (
          <span class="reason">
            <Badge word="error" />{" "}
            <Prose text={model.error.replace(`${list.roots[0]}/${model.path}`, "…")} />
          </span>
        ) : route.op ? (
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
          <Link to={{ ...route, group: model.group }} title="Show the timeline">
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
        <h1>{counted(list.models.length, "model")}</h1>
        <span class="muted">
          <Name text={list.roots.join(", ")} />
        </span>
        {!list.complete && <Busy text="Still looking…" />}
      </div>
      <div class="toolbar">
        <SearchBox
          label="Filter by path or signature"
          value={route.search ?? ""}
          onChange={(text) => adjust({ search: text })}
        />
        <SearchBox
          label="Which use this op?"
          value={route.op ?? ""}
          onChange={(op) => adjust({ op })}
        />
        <Switch
          label="Every version"
          on={showAll}
          onChange={(on) => adjust({ versions: on ? "all" : "" })}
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
      {search.error && <Problem text={search.error} />}
      {route.group && (
        <Card
          title={
            <>
              Versions of <Name text={route.group} />
            </>
          }
          aside={<button onClick={() => adjust({ group: "" })}>Close</button>}
        >
          <Timeline group={route.group} revision={list.revision} />
        </Card>
      )}
      <section class="card">
        {route.table === "targets" ? (
          <Matrix models={rows.filter(({ error }) => !error)} />
        ) : (
          <Table label="Models" columns={columns} rows={rows} />
        )}
      </section>
    </main>
  );
}
