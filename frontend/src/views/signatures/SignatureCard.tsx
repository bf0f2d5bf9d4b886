import { report } from "../../host/report";
import { toView } from "../../host/route";
import type { Params } from "../../host/server";
import { useKept } from "../../host/useKept";
import { Code, Segments } from "../../parts/controls";
import { tensorType } from "../../parts/format";
import { Link, Name, NodeLink } from "../../parts/links";
import { elementCount, exactList } from "../../parts/numbers";
import { Prose } from "../../parts/Prose";
import { quantizationText } from "../../parts/quantization";
import { Badge, Card } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { ExampleSpec, Feature, SignatureUsage, TensorSpec } from "../../results.gen";
import { TryIt } from "./TryIt";

const WAYS: Record<string, string> = {
  python: "Python",
  curl: "REST",
  grpc: "gRPC",
  command: "Command",
  try: "Try it",
};

/** The inputs, with those that are parts of one tensor gathered under it. */
function groupedInputs({ signature, groups }: SignatureUsage): Record<string, TensorSpec> {
  const inputs = { ...signature.inputs };
  for (const { kind, dtype, shape, inputs: keys } of groups) {
    const components: Record<string, TensorSpec> = {};
    for (const [role, key] of Object.entries(keys)) {
      const part = signature.inputs[key];
      if (part) components[`${key} (${role})`] = part;
    }
    const [first = "", ...others] = Object.values(keys);
    inputs[first] = { name: null, dtype, shape, composite: kind, components };
    for (const key of others) Reflect.deleteProperty(inputs, key);
  }
  return inputs;
}

function Tensors({ usage }: { usage: SignatureUsage }) {
  const { signature } = usage;
  const rowsOf = (side: string, specs: Record<string, TensorSpec>) =>
    Object.entries(specs).flatMap(([key, spec]) => [
      { side, key, spec },
      ...Object.entries(spec.components ?? {}).map(([role, part]) => ({
        side: "",
        key: `↳ ${role}`,
        spec: part,
      })),
    ]);
  return (
    <Table
      label={`Tensors of ${signature.key}`}
      id={`tensors.${signature.key}`}
      rows={[...rowsOf("input", groupedInputs(usage)), ...rowsOf("output", signature.outputs)]}
      columns={[
        { title: "Side", cell: ({ side }) => <span class="muted">{side}</span> },
        {
          title: "Key",
          cell: ({ key, side }) =>
            side ? (
              <b>
                <Name text={key} most={40} />
              </b>
            ) : (
              <Name text={key} />
            ),
        },
        {
          title: "Type",
          cell: ({ spec }) => (
            <>
              <Name text={tensorType(spec.dtype, spec.shape)} />{" "}
              {spec.composite && <Badge word={spec.composite} />}
              {spec.quantization && <div class="muted">{quantizationText(spec.quantization)}</div>}
            </>
          ),
        },
        {
          title: "Tensor",
          cell: ({ spec }) => spec.name && <NodeLink node={spec.name} most={40} />,
        },
      ]}
    />
  );
}

const defaultText = ({ default: values, dtype, shape }: Feature) =>
  `[${exactList(values ?? [], dtype, elementCount(shape ?? []))}]`;

const Features = ({ spec, signature }: { spec: ExampleSpec; signature: string }) => (
  <>
    <h3>
      <Name text={spec.input} /> holds serialized <code>tf.{spec.message}</code> messages
    </h3>
    <Table
      label={`Features of ${spec.input}`}
      id={`features.${signature}.${spec.input}`}
      rows={spec.features}
      columns={[
        { title: "Feature", cell: (feature) => <Name text={feature.key} /> },
        {
          title: "Type",
          cell: (feature) => <Name text={tensorType(feature.dtype, feature.shape)} />,
        },
        {
          title: "Kind",
          cell: (feature) => feature.kind + (feature.in_feature_list ? ", per step" : ""),
        },
        {
          title: "Required",
          cell: ({ required }) => (required === null ? "unknown" : required ? "yes" : "no"),
        },
        {
          title: "Default",
          cell: (feature) => feature.default && <Name text={defaultText(feature)} />,
        },
      ]}
    />
  </>
);

export function SignatureCard({
  usage,
  params,
  isFirst,
}: {
  usage: SignatureUsage;
  params: Params;
  isFirst: boolean;
}) {
  const { signature, examples, snippets } = usage;
  const [shown, setShown] = useKept(
    ["way to call", params, signature.key],
    isFirst ? "python" : "",
  );
  const title = signature.inferred ? (
    <>
      Likely inputs and outputs <Badge word="inferred" />
    </>
  ) : (
    <Name text={signature.key} />
  );
  const aside = (
    <>
      <span class="name muted">{signature.method_name}</span>
      <Link to={toView("graph", { signature: signature.inferred ? "" : signature.key })}>
        Graph
      </Link>
    </>
  );
  return (
    <Card title={title} aside={aside}>
      <Tensors usage={usage} />
      {examples.map((spec) => (
        <Features spec={spec} signature={signature.key} />
      ))}
      <div class="inset stack">
        <Segments
          label={`Ways to call ${signature.key}`}
          value={shown}
          options={Object.entries(WAYS).filter(
            ([key]) => key in snippets || (key === "try" && !report),
          )}
          onChange={(key) => setShown(key === shown ? "" : key)}
        />
        {shown &&
          usage.notes.map((note) => (
            <p class="muted">
              <Prose text={note} />
            </p>
          ))}
        {shown in snippets && <Code label="Code" text={snippets[shown] ?? ""} />}
        {shown === "try" && (
          <TryIt usage={usage} params={{ ...params, signature: signature.key }} />
        )}
      </div>
    </Card>
  );
}
