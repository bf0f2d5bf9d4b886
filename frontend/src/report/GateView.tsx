import { useAnswer } from "../host/useAnswer";
import { visible } from "../parts/format";
import { Name } from "../parts/links";
import { Badge, Card, Findings, Loaded } from "../parts/states";
import type { Gate, GateFinding } from "../results.gen";
import { OutputTable } from "../views/diff/OutputTable";

function Found({ title, findings }: { title: string; findings: GateFinding[] }) {
  const withReasons = findings.map((finding) =>
    finding.reason ? { ...finding, next_step: `Reason: ${finding.reason}` } : finding,
  );
  return findings.length ? (
    <Card title={title}>
      <Findings findings={withReasons} />
    </Card>
  ) : null;
}

export const GateView = () => (
  <Loaded answer={useAnswer<Gate>("gate", {})}>
    {({ steps, findings, waived, changes, outputs }) => (
      <>
        <Card title="Steps">
          <ul class="steps inset">
            {steps.map(({ name, passed }) => (
              <li>
                <Badge word={passed ? "passed" : "failed"} tone={passed ? "good" : "bad"} />{" "}
                <Name text={name} />
              </li>
            ))}
          </ul>
        </Card>
        <Found title="Why it failed" findings={findings.filter(({ fails }) => fails)} />
        <Found title="Also found" findings={findings.filter(({ fails }) => !fails)} />
        <Found title="Waived" findings={waived} />
        {changes.length > 0 && (
          <Card title="Since the base">
            <ul class="sentences">
              {changes.map((sentence) => (
                <li>{visible(sentence)}</li>
              ))}
            </ul>
          </Card>
        )}
        {outputs && (
          <Card title="Outputs on the same inputs">
            <OutputTable outputs={outputs} />
          </Card>
        )}
      </>
    )}
  </Loaded>
);
