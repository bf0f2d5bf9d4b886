import type { ComponentChildren } from "preact";
import { report } from "../../host/report";
import { adjust, toView } from "../../host/route";
import { useAnswer } from "../../host/useAnswer";
import { Select, Switch } from "../../parts/controls";
import { Job } from "../../parts/Job";
import { Few, Link, OpLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { Badge, Card, Findings, Loaded, Pairs } from "../../parts/states";
import type { Audit, Check, Oldest, SignatureSupport } from "../../results.gen";
import type { ViewProps } from "../view";
import { Matrix, type Targets } from "./Matrix";

function Headline({ release, with_repairs, held_by, has_faults }: Oldest) {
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
          ? `Oldest TensorFlow that loads this: ${release}${has_faults ? ", once its faults are mended" : ""}`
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

const TRIALS: Record<string, string> = {
  tf: "A trial loads the model in Python and calls each signature.",
  serving: "A trial loads the model with TF Serving's C++ loader and calls each signature.",
  tflite: "A trial runs the TFLite converter on the model.",
  opencv:
    "A trial loads the file in OpenCV and runs it, and compares the outputs with TensorFlow's.",
  onnx: "A trial runs tf2onnx on the model.",
};
const trialOf = (target: string) => TRIALS[target.split(":")[0] ?? ""];

interface VerdictProps {
  found: Check;
  targets: string[];
  onCpu: boolean;
  children: ComponentChildren;
}

function Verdict({ found, targets, onCpu, children }: VerdictProps) {
  const { trial, findings } = found;
  const title = (
    <>
      {found.target} <Badge word={found.verdict} />{" "}
      <Badge word={trial ? (trial.conclusive ? "confirmed" : "inconclusive") : "predicted"} />
    </>
  );
  const aside = (
    <>
      <span class="muted">
        {trial ? "By" : "From"} {found.basis}
      </span>
      <Select
        label="Target"
        value={found.target}
        options={targets}
        onChange={(target) => adjust({ target })}
      />
      <Live>
        <Switch
          label="Must run on a CPU"
          on={onCpu}
          onChange={(on) => adjust({ device: on ? "cpu" : "" })}
        />
      </Live>
    </>
  );
  return (
    <Card title={title} aside={aside}>
      {trial?.passed && !findings.some(({ message }) => message === trial.message) && (
        <p class="inset" role="status">
          {trial.message}
        </p>
      )}
      {!trial && !findings.length && <p class="inset">No blocker was found.</p>}
      <Findings findings={findings} />
      {found.signatures.map((support) => (
        <Support {...support} />
      ))}
      {children}
    </Card>
  );
}

function Verdicts({ model, params, route }: ViewProps) {
  const known = useAnswer<Targets>("targets", {}).data;
  const releases = known?.releases.toReversed() ?? [];
  const check = useAnswer<Check>("check", {
    ...params,
    target: route.target,
    device: route.device,
  });
  const targets = report
    ? (known?.defaults ?? [])
    : [
        ...releases.map((name) => `tf:${name}`),
        ...releases.map((name) => `serving:${name}`),
        "tflite",
        "onnx",
        "tfjs",
        "opencv",
      ];
  return (
    <Loaded answer={check}>
      {(found) => (
        <>
          <Headline {...found.oldest_tensorflow} />
          <section class="card">
            <Matrix models={[model]} metaGraph={route.meta_graph} device={route.device} />
          </section>
          <Job<Check>
            task="confirm"
            action="Confirm"
            slot={found.target}
            params={{ ...params, target: found.target, device: route.device }}
            form={<p class="muted">{trialOf(found.target)}</p>}
            around={(controls, confirmed) => (
              <Verdict found={confirmed ?? found} targets={targets} onCpu={!!route.device}>
                {controls && trialOf(found.target) && (
                  <div class="inset stack trial">{controls}</div>
                )}
              </Verdict>
            )}
          />
        </>
      )}
    </Loaded>
  );
}

export function CheckView(props: ViewProps) {
  const audit = useAnswer<Audit>("audit", props.params);
  return (
    <>
      {!props.model.unanswered.includes("check") && <Verdicts {...props} />}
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
