import { useAnswer } from "../../host/useAnswer";
import { bytes, count, kindName } from "../../parts/format";
import { FunctionLink, Name, NodeLink } from "../../parts/links";
import { Card, Findings, Loaded, Pairs } from "../../parts/states";
import { Table, TableDetails } from "../../parts/Table";
import type { ConcreteFunction, Overview, Signatures } from "../../results.gen";
import type { ViewProps } from "../view";
import { AboutFormat } from "./AboutFormat";
import { SignatureCard } from "./SignatureCard";

function About({ overview }: { overview: Overview }) {
  const {
    sizes,
    meta_graphs: [meta],
  } = overview;
  if (!meta) return null;
  if (overview.tflite || overview.keras) return <AboutFormat overview={overview} />;
  const parts = (["graph", "variables", "assets"] as const).filter((part) => sizes[part]);
  const fingerprint = Object.entries(overview.fingerprint ?? {});
  return (
    <Card title="About">
      <Pairs
        pairs={[
          [
            "Kind",
            `${kindName(overview.kind)}${overview.is_hub_module ? " (TF Hub module)" : ""}, ${overview.encoding}`,
          ],
          ["Tags", meta.tags.join(", ") || "none"],
          [
            "Written by",
            meta.tensorflow_version ? `TensorFlow ${meta.tensorflow_version}` : "unknown",
          ],
          ["Graph version", meta.graph_version ?? "not recorded"],
          ["Nodes", count(meta.node_count)],
          ["Functions", count(meta.function_count)],
          ["Op types", count(meta.used_ops.length)],
          [
            "Size",
            parts.map((part) => (
              <div>
                {bytes(sizes[part])} {part}
              </div>
            )),
          ],
          [
            "Assets",
            meta.assets.length
              ? meta.assets.map((asset) => (
                  <div>
                    <NodeLink node={asset.tensor} text={asset.filename} most={24} />{" "}
                    {bytes(asset.size) || "missing"}
                  </div>
                ))
              : "none",
          ],
          [
            "Fingerprint",
            fingerprint.length ? (
              <details>
                <summary class="name">{fingerprint[0]?.[1]}</summary>
                {fingerprint.map(([name, value]) => (
                  <div class="name">
                    <span class="muted">{name}</span> {value}
                  </div>
                ))}
              </details>
            ) : (
              "none"
            ),
          ],
        ]}
      />
    </Card>
  );
}

const ConcreteFunctions = ({ functions }: { functions: ConcreteFunction[] }) => (
  <TableDetails id="functions">
    <summary>Concrete functions ({count(functions.length)})</summary>
    <Table
      label="Concrete functions"
      id="functions"
      rows={functions}
      columns={[
        {
          title: "Python path",
          by: (row) => row.path,
          cell: (row) => <Name text={row.path} most={40} />,
        },
        { title: "Takes", cell: (row) => <code>{row.arguments}</code> },
        { title: "Returns", cell: (row) => <code>{row.returns}</code> },
        { title: "Function", cell: (row) => <FunctionLink name={row.function} /> },
      ]}
    />
  </TableDetails>
);

export function SignaturesView({ params }: ViewProps) {
  const answer = useAnswer<Signatures>("signatures", params);
  const overview = useAnswer<Overview>("inspect", params);
  return (
    <div class="columns">
      <Loaded answer={answer}>
        {({ signatures, concrete_functions }) => (
          <>
            {!signatures.length && (
              <p class="card empty">
                This model has no signature, so there is nothing to call by name.
              </p>
            )}
            {signatures.map((usage, index) => (
              <SignatureCard
                key={usage.signature.key}
                usage={usage}
                params={params}
                isFirst={!index}
              />
            ))}
            {concrete_functions.length > 0 && <ConcreteFunctions functions={concrete_functions} />}
          </>
        )}
      </Loaded>
      <Loaded answer={overview}>
        {(found) => (
          <>
            {found.findings.length > 0 && (
              <Card title="Findings">
                <Findings findings={found.findings} />
              </Card>
            )}
            <About overview={found} />
          </>
        )}
      </Loaded>
    </div>
  );
}
