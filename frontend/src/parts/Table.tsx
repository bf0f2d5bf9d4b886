import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "./format";

export const PAGE = 100;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  numeric?: boolean;
  /** What to sort by: a value of the row, or the server's name for the column. */
  by?: ((row: Row) => string | number) | string;
}

export interface Paging {
  sort: string;
  page: number;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  empty?: string;
  /** Given when the server sorts and pages; `rows` is then one page. */
  remote?: Paging & { total: number; onChange: (paging: Paging) => void };
}

const nameOf = <Row,>(column: Column<Row>) =>
  typeof column.by === "string" ? column.by : column.title;
const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: Row[], columns: Column<Row>[], sort: string): Row[] {
  const by = columns.find((column) => nameOf(column) === sort.replace(/^-/, ""))?.by;
  if (typeof by !== "function") return rows;
  const compare = (a: string | number, b: string | number) =>
    typeof a === "string" ? collator.compare(a, String(b)) : a - Number(b);
  return rows.toSorted((a, b) => (sort.startsWith("-") ? -1 : 1) * compare(by(a), by(b)));
}

export function Table<Row>({ label, columns, rows, empty, remote }: Props<Row>) {
  const [local, setLocal] = useState<Paging>({ sort: "", page: 0 });
  const total = remote?.total ?? rows.length;
  const { sort, page: wanted } = remote ?? local;
  const page = Math.min(wanted, Math.max(0, Math.ceil(total / PAGE) - 1));
  const change = remote?.onChange ?? setLocal;
  const shown = remote ? rows : sorted(rows, columns, sort).slice(page * PAGE, (page + 1) * PAGE);
  if (!total) return <p class="empty">{empty ?? "Nothing matches."}</p>;

  const heading = (column: Column<Row>) => {
    const name = nameOf(column);
    const [first, second] = column.numeric ? [`-${name}`, name] : [name, `-${name}`];
    const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
    return (
      <th class={column.numeric ? "numeric" : ""} aria-sort={order}>
        {column.by ? (
          <button onClick={() => change({ sort: sort === first ? second : first, page: 0 })}>
            {column.title}
          </button>
        ) : (
          column.title
        )}
      </th>
    );
  };
  return (
    <div>
      <div class="scroller" tabIndex={0} role="group" aria-label={label}>
        <table>
          <thead>
            <tr>{columns.map(heading)}</tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr>
                {columns.map((column) => (
                  <td class={column.numeric ? "numeric" : ""}>{column.cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {total > PAGE && (
        <div class="pager">
          {count(page * PAGE + 1)}–{count(Math.min(total, (page + 1) * PAGE))} of {count(total)}
          <button disabled={!page} onClick={() => change({ sort, page: page - 1 })}>
            Previous
          </button>
          <button
            disabled={(page + 1) * PAGE >= total}
            onClick={() => change({ sort, page: page + 1 })}
          >
            Next
          </button>
        </div>
      )}
    </div>
  );
}
