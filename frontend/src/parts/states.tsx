import type { ComponentChildren } from "preact";
import type { Answer } from "../host/useAnswer";
import type { Finding } from "../results.gen";
import { Few, NodeLink } from "./links";
import { Prose } from "./Prose";

export const Problem = ({ text }: { text: string }) => (
  <p class="problem" role="alert">
    <Prose text={text} />
  </p>
);

export const Busy = ({ text = "Reading the model…" }: { text?: string }) => (
  <p class="busy" role="status">
    {text}
  </p>
);

export function Loaded<T>(props: { answer: Answer<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, loading } = props.answer;
  if (error) return <Problem text={error} />;
  if (data === undefined) return <Busy />;
  return (
    <div class="stack" aria-busy={loading}>
      {props.children(data)}
    </div>
  );
}

const TONES: Record<string, string> = {
  ...Object.fromEntries(
    "blocker blocked error high breaking missing removed unknown"
      .split(" ")
      .map((word) => [word, "bad"]),
  ),
  ...Object.fromEntries(
    "warning medium changed different reshaped custom inferred unmatched"
      .split(" ")
      .map((word) => [word, "warn"]),
  ),
  ...Object.fromEntries("ok added new verified".split(" ").map((word) => [word, "good"])),
};

export const Badge = ({ word, tone }: { word: string; tone?: string }) => (
  <span class={`badge ${tone ?? TONES[word] ?? ""}`}>{word}</span>
);

const Calls = ({ calls }: { calls: string[] }) => (
  <div class="muted">
    Called through{" "}
    {calls.map((call, index) => (
      <>
        {index > 0 && " › "}
        <NodeLink node={call} most={40} />
      </>
    ))}
  </div>
);

export function Findings({ findings }: { findings: Finding[] }) {
  if (!findings.length) return null;
  return (
    <ul class="findings">
      {findings.map((finding) => (
        <li>
          <Badge word={finding.severity} />
          <div>
            <Prose text={finding.message} />{" "}
            <span class="muted">
              <Prose text={finding.next_step} />
            </span>
            {finding.nodes.length > 0 && (
              <div>
                <Few items={finding.nodes} each={(node) => <NodeLink node={node} />} />
              </div>
            )}
            {finding.calls && <Calls calls={finding.calls} />}
          </div>
          <span class="name muted">{finding.code}</span>
        </li>
      ))}
    </ul>
  );
}

export function Card(props: {
  title: ComponentChildren;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card">
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export const Figures = ({ figures }: { figures: [string, ComponentChildren][] }) => (
  <dl class="figures">
    {figures.map(([name, value]) => (
      <div>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export const Pairs = ({ pairs }: { pairs: [string, ComponentChildren][] }) => (
  <dl class="pairs">
    {pairs.map(([name, value]) => (
      <>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </>
    ))}
  </dl>
);

export const Bar = ({ share }: { share: number }) => (
  <span class="bar">
    <span style={{ width: `${100 * (share || 0)}%` }} />
  </span>
);
