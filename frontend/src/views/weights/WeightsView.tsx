import { report } from "../../host/report";
import { adjust } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Switch } from "../../parts/controls";
import { Fallback } from "../../parts/fallback";
import { bytes, count, tensorType } from "../../parts/format";
import { Few, Link, Name, NodeLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { decimal, exact } from "../../parts/numbers";
import { Prose } from "../../parts/Prose";
import { quantizationText } from "../../parts/quantization";
import { SearchBox, useMatches } from "../../parts/search";
import { Badge, Busy, Card, Figures, Findings, Loaded, Problem } from "../../parts/states";
import { type Column, Table } from "../../parts/Table";
import type { LookupTable, Weight, Weights } from "../../results.gen";
import type { ViewProps } from "../view";
import { TensorPanel } from "./TensorPanel";
import { Treemap } from "./Treemap";

const STATISTICS = {
  min: "Min",
  max: "Max",
  mean: "Mean",
  std: "Deviation",
  zero_count: "Zeros",
  nan_count: "NaN",
  inf_count: "Inf",
};
const STATISTIC_COLUMNS = Object.entries(STATISTICS).map(([key, title]): Column<Weight> => {
  const value = (row: Weight) => row[key as keyof typeof STATISTICS];
  const spell = (row: Weight) =>
    value(row) == null ? "" : key.endsWith("count") ? count(value(row)) : decimal(value(row));
  return { title, numeric: true, by: (row) => value(row) ?? 0, cell: spell };
});

const entryText = (table: LookupTable, [key, value]: [unknown, unknown]) =>
  `${exact(key, table.key_dtype)}: ${exact(value, table.value_dtype) || "unknown"}`;

const FIRST_ENTRIES: Column<LookupTable> = {
  title: "First entries",
  cell: (table) => (
    <Few
      items={table.entries}
      each={(entry) => <Name text={entryText(table, entry)} most={48} />}
    />
  ),
};

const Tables = ({ tables }: { tables: LookupTable[] }) => (
  <Card title="Lookup tables">
    <Table
      label="Lookup tables"
      id="tables"
      rows={tables}
      columns={[
        { title: "Table", cell: (table) => <NodeLink node={table.node} most={40} /> },
        {
          title: "Maps",
          cell: (table) => <Name text={`${table.key_dtype} → ${table.value_dtype}`} />,
        },
        {
          title: "Source",
          cell: (table) => (table.asset ? <Name text={table.asset} most={32} /> : table.source),
        },
        { title: "Size", numeric: true, cell: (table) => count(table.size) },
        ...(report ? [] : [FIRST_ENTRIES]),
      ]}
    />
  </Card>
);

export function WeightsView({ params, route }: ViewProps) {
  const hasStatistics = !!route.stats || !!report;
  const answer = useAnswer<Weights>("weights", {
    ...params,
    stats: !!route.stats,
    dequantize: !!route.stats && !!route.dequantize,
  });
  const isQuantized = answer.data?.tensors.some(({ quantization }) => quantization);
  const search = useMatches("weight_search", params);
  const columns: Column<Weight>[] = [
    {
      title: "Name",
      by: (row) => row.name,
      cell: (row) => (
        <Link to={{ ...route, tensor: row.key, index: "" }} title={row.key}>
          <Name text={row.name} most={48} />
        </Link>
      ),
    },
    {
      title: "Type",
      by: (row) => row.elements,
      cell: (row) => (
        <>
          <Name text={tensorType(row.dtype, row.shape)} />{" "}
          {row.is_sparse && <Badge word="sparse" />}
        </>
      ),
    },
    { title: "Size", numeric: true, by: (row) => row.bytes, cell: (row) => bytes(row.bytes) },
    { title: "Role", by: (row) => row.role, cell: (row) => row.role },
    isQuantized
      ? { title: "Quantization", cell: (row) => quantizationText(row.quantization) }
      : {
          title: "Trainable",
          cell: (row) => (row.trainable === null ? "unknown" : row.trainable ? "yes" : "no"),
        },
    ...(hasStatistics ? STATISTIC_COLUMNS : []),
    {
      title: "Used by",
      cell: (row) =>
        row.error ? (
          <Prose text={row.error} />
        ) : (
          <Few items={row.used_by} most={1} each={(node) => <NodeLink node={node} most={36} />} />
        ),
    },
  ];
  return (
    <Loaded answer={answer}>
      {(weights) => {
        const chosen = weights.tensors.find(
          ({ key, nodes }) => key === route.tensor || nodes.includes(route.tensor ?? ""),
        );
        const apart = Object.entries(weights.elements_by_role).filter(
          ([role, elements]) => role !== "parameter" && elements,
        );
        return (
          <>
            <Figures
              figures={[
                ["Parameters", count(weights.parameter_count)],
                ["Size", bytes(Object.values(weights.bytes_by_role).reduce((a, b) => a + b, 0))],
                ["Tensors", count(weights.tensors.length)],
                ...apart.map(([role, elements]): [string, string] => [
                  `Apart: ${role}`,
                  count(elements),
                ]),
              ]}
            />
            {weights.findings.length > 0 && (
              <section class="card">
                <Findings findings={weights.findings} />
              </section>
            )}
            {route.tensor && !chosen && !answer.loading && (
              <Fallback from="tensor" text={`This model has no tensor "${route.tensor}".`} />
            )}
            {chosen ? (
              <TensorPanel key={chosen.key} weight={chosen} params={params} />
            ) : (
              <Treemap tensors={weights.tensors} route={route} />
            )}
            <div class="toolbar">
              <SearchBox label="Search, or /regex/" />
              <Live>
                <Switch
                  label="Statistics and checksums (reads every value)"
                  on={!!route.stats}
                  onChange={(on) => adjust({ stats: on ? "1" : "" })}
                />
                {isQuantized && (
                  <Switch
                    label="Dequantized"
                    on={!!route.dequantize}
                    onChange={(on) => adjust({ dequantize: on ? "1" : "" })}
                  />
                )}
              </Live>
              {report && (
                <span class="muted">
                  The statistics of fewer than 5 values would give them away, and are left out.
                </span>
              )}
              {answer.loading && <Busy text="Reading the values…" />}
            </div>
            {search.error ? (
              <Problem text={search.error} />
            ) : (
              <section class="card" aria-busy={search.loading}>
                <Table
                  label="Weights"
                  columns={columns}
                  rows={weights.tensors.filter(({ key }) => search.matches(key))}
                  empty={weights.tensors.length ? undefined : "The model stores no weights."}
                />
              </section>
            )}
            {weights.lookup_tables.length > 0 && <Tables tables={weights.lookup_tables} />}
          </>
        );
      }}
    </Loaded>
  );
}
