import { ShapesField, SignatureField } from "../../parts/controls";
import { counted } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Name } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Prose } from "../../parts/Prose";
import { Badge, Card, Pairs, Problem } from "../../parts/states";
import type { Frozen } from "../../results.gen";
import type { ViewProps } from "../view";
import { Convert } from "./Convert";

function FrozenGraph({ frozen, fileUrl }: { frozen: Frozen; fileUrl: string }) {
  if (!frozen.path) return <Problem text={`Verification failed: ${frozen.reason}`} />;
  const ends = (side: Record<string, string>) =>
    Object.entries(side).map(([key, tensor]) => (
      <div>
        <Name text={`${key} → ${tensor}`} most={90} />
      </div>
    ));
  return (
    <>
      <p>
        {frozen.verified ? (
          <>
            <Badge word="verified" /> The largest difference from the original is{" "}
            {decimal(frozen.largest_difference)}.
          </>
        ) : (
          <>
            <Badge word="warning" /> Not verified: <Prose text={frozen.reason} />
          </>
        )}
      </p>
      <Pairs
        pairs={[
          ["Inputs", ends(frozen.inputs)],
          ["Outputs", ends(frozen.outputs)],
        ]}
      />
      <a href={fileUrl} download>
        Download frozen.pb ({counted(frozen.node_count, "node")})
      </a>
    </>
  );
}

export function ExportView(props: ViewProps) {
  const { signature, shapes } = props.route;
  return (
    <>
      <Card title="Convert" aside={<span class="muted">Without loss, and without TensorFlow</span>}>
        <Convert {...props} />
      </Card>
      <Card
        title="Freeze"
        aside={
          <span class="muted">
            One GraphDef with the variables as constants, checked against the original
          </span>
        }
      >
        <div class="inset stack">
          <div class="toolbar">
            <SignatureField keys={props.signatures} />
            <ShapesField />
          </div>
          <Job<Frozen>
            task="freeze"
            action="Freeze"
            params={{ ...props.params, signature, shapes }}
            result={(frozen, fileUrl) => <FrozenGraph frozen={frozen} fileUrl={fileUrl} />}
          />
        </div>
      </Card>
    </>
  );
}
