import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Select, Switch } from "../../parts/controls";
import { Few, Link, OpLink } from "../../parts/links";
import { Badge, Card, Findings, Loaded, Pairs } from "../../parts/states";
import type { Audit, Check, Oldest, SignatureSupport } from "../../results.gen";
import type { ViewProps } from "../view";
import { Matrix, type Targets } from "./Matrix";

function Headline({ release, with_repairs, held_by }: Oldest) {
  const repair = with_repairs && with_repairs !== release && (
    <p class="muted">
      {with_repairs} after{" "}
      <Link to={toView("export", { for: `tf:${with_repairs}` })}>a repair</Link>
    </p>
  );
  return (
    <Card
      title={
        release
          ? `Oldest TensorFlow that loads this: ${release}`
          : "No stock TensorFlow release loads this"
      }
      aside={repair}
    >
      {held_by.length ? (
        <Findings findings={held_by} />
      ) : (
        <p class="inset muted">That is the oldest release in the tables.</p>
      )}
    </Card>
  );
}

const Support = ({ signature, ops }: SignatureSupport) => (
  <div class="inset">
    <b class="name">{signature}</b>
    <Pairs
      pairs={Object.entries(ops)
        .filter(([, names]) => names.length)
        .map(([kind, names]) => [
          kind.replace("_", " "),
          <Few items={names} most={12} each={(op) => <OpLink op={op.split(" ")[0] ?? op} />} />,
        ])}
    />
  </div>
);

export function CheckView({ model, params, route }: ViewProps) {
  const releases = useAnswer<Targets>("targets", {}).data?.releases.toReversed() ?? [];
  const check = useAnswer<Check>("check", {
    ...params,
    target: route.target,
    device: route.device,
  });
  const audit = useAnswer<Audit>("audit", params);
  const targets = [
    ...releases.map((name) => `tf:${name}`),
    ...releases.map((name) => `serving:${name}`),
    "tflite",
    "onnx",
    "tfjs",
  ];
  return (
    <>
      <Loaded answer={check}>
        {(found) => (
          <>
            <Headline {...found.oldest_tensorflow} />
            <section class="card">
              <Matrix models={[model]} metaGraph={route.meta_graph} device={route.device} />
            </section>
            <Card
              title={
                <>
                  {found.target} <Badge word={found.verdict} />
                </>
              }
              aside={
                <>
                  <span class="muted">
                    {found.prediction ? "A prediction, from" : "From"} {found.basis}
                  </span>
                  <Select
                    label="Target"
                    value={found.target}
                    options={targets}
                    onChange={(target) => adjust({ target })}
                  />
                  <Switch
                    label="Must run on a CPU"
                    on={!!route.device}
                    onChange={(on) => adjust({ device: on ? "cpu" : "" })}
                  />
                </>
              }
            >
              {found.findings.length ? (
                <Findings findings={found.findings} />
              ) : (
                <p class="inset">No blocker was found.</p>
              )}
              {found.signatures.map((support) => (
                <Support {...support} />
              ))}
            </Card>
          </>
        )}
      </Loaded>
      <Card title="Audit: what it could do when loaded">
        <Loaded answer={audit}>
          {({ findings, looked_for }) => (
            <div>
              <Findings findings={findings} />
              <p class="inset muted">
                {findings.length ? "Looked for" : "Found none of these"}: {looked_for.join("; ")}.
              </p>
            </div>
          )}
        </Loaded>
      </Card>
    </>
  );
}
