import { adjust } from "../../host/route";
import { FilesState, useAnswer } from "../../host/useAnswer";
import { bytes, count } from "../../parts/format";
import { Few, Link, Name } from "../../parts/links";
import { Opened } from "../../parts/Opened";
import { Prose } from "../../parts/Prose";
import { Badge, Bar, Card, Loaded } from "../../parts/states";
import { pagingOf, Table } from "../../parts/Table";
import type { ModelSummary, Timeline as Versions, VersionPoint } from "../../results.gen";
import { previousVersion, stateOf } from "../view";

// The server opens every version on a page, and a page should fit on the screen.
const PAGE_SIZE = 15;

interface Props {
  group: string;
  models: ModelSummary[];
}

function Points({ versions, total, models }: Versions & { models: ModelSummary[] }) {
  const largest = (of: (point: VersionPoint) => number | null) =>
    Math.max(...versions.map((point) => of(point) ?? 0));
  const [size, parameters] = [
    largest((point) => point.size),
    largest((point) => point.parameter_count),
  ];
  const before = (point: VersionPoint) => {
    const onPage = versions.slice(0, versions.indexOf(point)).findLast(({ error }) => !error);
    const oldest = models.find(({ path }) => path === versions[0]?.path);
    return onPage ?? (oldest && previousVersion(oldest, models));
  };
  return (
    <Table
      label="Versions"
      id="versions"
      total={total}
      pageSize={PAGE_SIZE}
      empty="The logdir holds no version of it."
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
            point.error ? (
              <Prose text={point.error} />
            ) : point.breaking.length ? (
              <>
                <Badge word="breaking" />{" "}
                <Few items={point.breaking} most={1} each={(text) => text} />
              </>
            ) : (
              before(point) && <span class="muted">compatible</span>
            ),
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

function Page({ group, models }: Props) {
  const offset = pagingOf("versions").page * PAGE_SIZE;
  const answer = useAnswer<Versions>("timeline", { group, offset, limit: PAGE_SIZE });
  return <Loaded answer={answer}>{(found) => <Points {...found} models={models} />}</Loaded>;
}

export function Timeline({ group, models }: Props) {
  const close = () => adjust({ group: "", "page.versions": "" });
  return (
    <Opened label="Timeline">
      <Card
        title={
          <>
            Versions of <Name text={group} />
          </>
        }
        aside={<button onClick={close}>Close</button>}
      >
        <FilesState.Provider value={stateOf(models)}>
          <Page group={group} models={models} />
        </FilesState.Provider>
      </Card>
    </Opened>
  );
}
