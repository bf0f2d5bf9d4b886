import { useAnswer } from "../../host/server";
import { bytes, count } from "../../parts/format";
import { Few, Link } from "../../parts/links";
import { Badge, Bar, Loaded } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { Timeline as Versions, VersionPoint } from "../../results.gen";

function Points({ versions }: Versions) {
  const largest = (of: (point: VersionPoint) => number | null) =>
    Math.max(...versions.map((point) => of(point) ?? 0));
  const [size, parameters] = [
    largest((point) => point.size),
    largest((point) => point.parameter_count),
  ];
  const before = (point: VersionPoint) =>
    versions.slice(0, versions.indexOf(point)).findLast(({ error }) => !error);
  return (
    <Table
      label="Versions"
      rows={versions.toReversed()}
      columns={[
        {
          title: "Version",
          cell: (point) => (
            <Link to={{ model: point.path }} class="name">
              {String(point.version ?? point.path)}
            </Link>
          ),
        },
        {
          title: "Size",
          numeric: true,
          cell: (point) => (
            <>
              {bytes(point.size)} <Bar share={(point.size ?? 0) / size} />
            </>
          ),
        },
        {
          title: "Parameters",
          numeric: true,
          cell: (point) => (
            <>
              {count(point.parameter_count)}{" "}
              <Bar share={(point.parameter_count ?? 0) / parameters} />
            </>
          ),
        },
        {
          title: "For callers",
          cell: (point) =>
            point.error ??
            (point.breaking.length ? (
              <>
                <Badge word="breaking" />{" "}
                <Few items={point.breaking} most={1} each={(text) => text} />
              </>
            ) : (
              before(point) && <span class="muted">compatible</span>
            )),
        },
        {
          title: "Changes",
          cell: (point) =>
            !point.error &&
            before(point) && (
              <Link to={{ model: point.path, view: "diff", base: before(point)?.path }}>Diff</Link>
            ),
        },
      ]}
    />
  );
}

export function Timeline({ group, revision }: { group: string; revision: number }) {
  const answer = useAnswer<Versions>("timeline", { group, revision });
  return <Loaded answer={answer}>{(found) => <Points {...found} />}</Loaded>;
}
