import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { adjust, currentRoute } from "../host/route";
import { count } from "./format";

export const PAGE = 100;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  numeric?: boolean;
  /** What to sort by: a value of the row, or the server's name for the column. */
  by?: ((row: Row) => string | number) | string;
}

interface Props<Row> {
  label: string;
  /** Tells a view's further tables apart in the address. Its main table has none. */
  id?: string;
  columns: Column<Row>[];
  rows: Row[];
  empty?: string;
  pageSize?: number;
  rowClass?: (row: Row) => string | undefined;
  /** Given when the server sorts and pages; `rows` is then one page. */
  total?: number;
}

const keysOf = (id?: string) =>
  id ? { sort: `sort.${id}`, page: `page.${id}` } : { sort: "sort", page: "page" };

/** How the address has a table sorted, and on which page, from 0. */
export function pagingOf(id?: string) {
  const [route, keys] = [currentRoute(), keysOf(id)];
  const page = route[keys.page] ?? "";
  return { sort: route[keys.sort] ?? "", page: /^\d{1,9}$/.test(page) ? Number(page) : 0 };
}

const nameOf = <Row,>(column: Column<Row>) =>
  typeof column.by === "string" ? column.by : column.title;
let collator: Intl.Collator | undefined; // slow to make, and a first drawing needs none

function sorted<Row>(rows: Row[], columns: Column<Row>[], sort: string): Row[] {
  const by = columns.find((column) => nameOf(column) === sort.replace(/^-/, ""))?.by;
  if (typeof by !== "function") return rows;
  const compare = (a: string | number, b: string | number) =>
    typeof a === "string"
      ? (collator ??= new Intl.Collator("en", { numeric: true })).compare(a, String(b))
      : a - Number(b);
  return rows.toSorted((a, b) => (sort.startsWith("-") ? -1 : 1) * compare(by(a), by(b)));
}

export function Table<Row>(props: Props<Row>) {
  const { label, id, columns, rows, empty, pageSize = PAGE, total = rows.length } = props;
  const { sort, page: wanted } = pagingOf(id);
  const lastPage = Math.max(0, Math.ceil(total / pageSize) - 1);
  const page = Math.min(wanted, lastPage);
  const [start, end] = [page * pageSize, Math.min(total, (page + 1) * pageSize)];
  const keys = keysOf(id);
  const turnTo = (next: number) => adjust({ [keys.page]: next ? String(next) : "" });
  const sortBy = (name: string) => adjust({ [keys.sort]: name, [keys.page]: "" });
  // A link may name a page that the server no longer has.
  const isPastTheEnd = total > 0 && !rows.length && page < wanted;
  useEffect(() => void (isPastTheEnd && turnTo(page)), [isPastTheEnd]);
  const shown = props.total === undefined ? sorted(rows, columns, sort).slice(start, end) : rows;
  if (!total) return <p class="empty">{empty ?? "Nothing matches."}</p>;

  const heading = (column: Column<Row>) => {
    const name = nameOf(column);
    const [first, second] = column.numeric ? [`-${name}`, name] : [name, `-${name}`];
    const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
    return (
      <th class={column.numeric ? "numeric" : ""} aria-sort={order}>
        {column.by ? (
          <button onClick={() => sortBy(sort === first ? second : first)}>{column.title}</button>
        ) : (
          column.title
        )}
      </th>
    );
  };
  const pageButton = (text: string, to: number) => (
    <button disabled={to === page} onClick={() => turnTo(to)}>
      {text}
    </button>
  );
  return (
    <div>
      <div class="scroller" tabIndex={0} role="group" aria-label={label}>
        <table>
          <thead>
            <tr>{columns.map(heading)}</tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr class={props.rowClass?.(row)}>
                {columns.map((column) => (
                  <td class={column.numeric ? "numeric" : ""}>{column.cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {total > pageSize && (
        <div class="pager">
          {count(start + 1)}–{count(end)} of {count(total)}
          {lastPage > 2 && pageButton("First", 0)}
          {pageButton("Previous", Math.max(page - 1, 0))}
          {pageButton("Next", Math.min(page + 1, lastPage))}
          {lastPage > 2 && pageButton("Last", lastPage)}
        </div>
      )}
    </div>
  );
}

/** A card that folds a table away. It starts open if the address has that table sorted or paged. */
export function TableDetails(props: {
  id: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}) {
  const { sort, page } = pagingOf(props.id);
  const [startsOpen] = useState(props.startsOpen || !!sort || page > 0);
  return (
    <details class="card" open={startsOpen}>
      {props.children}
    </details>
  );
}
