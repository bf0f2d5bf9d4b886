import type { ComponentChildren } from "preact";
import { adjust, currentRoute, toView } from "../../host/route";
import type { Params } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { Segments } from "../../parts/controls";
import { count, tensorType } from "../../parts/format";
import { Few, FunctionLink, Link, Name, NodeLink, OpLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { Loaded, Pairs, Problem } from "../../parts/states";
import { TextView } from "../../parts/TextView";
import type { NodeDetails, Port } from "../../results.gen";
import { foldOf } from "./fold";

function Section({ title, children }: { title: string; children: ComponentChildren[] }) {
  return children.length ? (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  ) : null;
}

const Jump = ({ id, text }: { id: string; text?: string }) => (
  <Link to={{ ...currentRoute(), node: id }}>
    <Name text={text ?? id} most={38} />
  </Link>
);

const port = (found: Port) => (
  <div class="port">
    {found.box ? (
      <Jump id={found.box} text={found.tensor} />
    ) : found.weight && (!found.preview || found.is_listed) ? (
      <Link to={toView("weights", { tensor: found.weight })}>
        <Name text={found.tensor} most={38} />
      </Link>
    ) : (
      <Name text={found.tensor} most={38} />
    )}
    <div>
      <span class="muted">{found.role}</span> <code>{tensorType(found.dtype, found.shape)}</code>
    </div>
    {found.quantization && <div class="muted">{found.quantization}</div>}
    {found.stored_name && !found.weight && (
      <div class="muted">
        <Name text={found.stored_name} most={38} />
      </div>
    )}
    {found.preview && <code class="muted">{found.preview}</code>}
    {found.stopped_by && (
      <div class="muted">
        unknown since <NodeLink node={found.stopped_by} most={24} />
      </div>
    )}
  </div>
);

const codePairs = (parts: Record<string, string> | null) =>
  Object.keys(parts ?? {}).length
    ? [
        <Pairs
          pairs={Object.entries(parts ?? {}).map(([name, text]) => [name, <code>{text}</code>])}
        />,
      ]
    : [];
const jumps = (ids: string[]) =>
  ids.length ? [<Few items={ids} most={6} each={(id) => <Jump id={id} />} />] : [];

function Heading({ node }: { node: NodeDetails }) {
  if (!node.op) return <Name text={node.layer_kind || "Group"} />;
  return node.origin ? <OpLink op={node.op} /> : <>{node.op}</>;
}

function Details({ node, params }: { node: NodeDetails; params: Params }) {
  const asText = !!currentRoute().as_text;
  const fold = foldOf(currentRoute());
  const [name = "", within] = node.origin?.split("@") ?? [];
  return (
    <>
      <h2>
        <Heading node={node} />
      </h2>
      <code>{node.id}</code>
      {node.layer && (
        <p>
          <span class="muted">{node.op ? "In the layer" : "Layer"}</span> <code>{node.layer}</code>
          {node.op && node.layer_kind && (
            <span class="muted">
              {" "}
              (<Name text={node.layer_kind} />)
            </span>
          )}
        </p>
      )}
      {node.folded && (
        <p class="muted">
          <code>{node.folded}</code> is folded into this box.
        </p>
      )}
      {node.conflict && <Problem text={node.conflict} />}
      {node.note && <p>{node.note}</p>}
      {node.device && <code class="muted">{node.device}</code>}
      <Live>
        <div class="toolbar">
          <Segments
            label="Trace"
            value={currentRoute().trace ?? ""}
            options={[
              ["up", "Upstream"],
              ["down", "Downstream"],
            ]}
            onChange={(trace) => adjust({ trace: trace === currentRoute().trace ? "" : trace })}
          />
          {!node.op && (
            <Link to={{ ...currentRoute(), root: node.id, node: "", toggled: "", fold }}>
              Show alone
            </Link>
          )}
          {node.origin && (
            <button
              aria-pressed={asText}
              onClick={() => adjust({ as_text: asText ? "" : "1", text: "" })}
            >
              Text
            </button>
          )}
          {node.origin && (
            <Link to={toView("ops", { table: "nodes", search: name, signature: "" })}>
              In the table
            </Link>
          )}
        </div>
      </Live>
      {asText && node.origin && <TextView params={{ ...params, node: node.origin }} />}
      <Section title="Changes">
        {node.changes.map((change) => (
          <p>
            <code>{change}</code>
          </p>
        ))}
      </Section>
      <Section title="Ops">
        {Object.entries(node.op_counts).map(([op, n]) => (
          <div>
            <OpLink op={op} /> <span class="muted">{count(n)}</span>
          </div>
        ))}
      </Section>
      <Section title="Attributes">{codePairs(node.attributes)}</Section>
      <Section title="Source">{node.source ? [<code>{node.source}</code>] : []}</Section>
      <Section title="Inputs">{node.inputs.map(port)}</Section>
      <Section title="Runs after">{jumps(node.controls)}</Section>
      <Section title="Outputs">{node.outputs.map(port)}</Section>
      <Section title="Consumers">{jumps(node.consumers)}</Section>
      <Section title="Calls">
        {node.functions.map((called) => (
          <div>
            <FunctionLink name={called} />
          </div>
        ))}
      </Section>
      <Section title="Stored in">{within ? [<FunctionLink name={within} />] : []}</Section>
      <Section title="Op definition">{codePairs(node.op_def)}</Section>
    </>
  );
}

export function Panel({ params, node }: { params: Params; node: string }) {
  const answer = useAnswer<NodeDetails>("graph_node", { ...params, node });
  return (
    <aside class="panel" aria-label="Selection" tabIndex={0}>
      <button
        class="quiet close"
        aria-label="Close the panel"
        onClick={() => adjust({ node: "", trace: "" })}
      >
        ✕
      </button>
      <Loaded answer={answer}>{(found) => <Details node={found} params={params} />}</Loaded>
    </aside>
  );
}
