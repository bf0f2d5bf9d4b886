import { useState } from "preact/hooks";
import { get, type Params, save, urlOf, useAnswer } from "../../host/server";
import { Select, ShapesField, SignatureField, Switch } from "../../parts/controls";
import { counted } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Name } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Badge, Busy, Card, Pairs, Problem } from "../../parts/states";
import type { Frozen } from "../../results.gen";
import type { Targets } from "../check/Matrix";
import type { ViewProps } from "../view";

const FORMS: [string, string][] = [
  ["saved_model pbtxt", "SavedModel graph as text"],
  ["saved_model pb", "SavedModel graph as binary"],
  ["saved_model zip", "SavedModel folder, with variables and assets (.zip)"],
  ["meta_graph pbtxt", "MetaGraphDef as text"],
  ["meta_graph pb", "MetaGraphDef as binary"],
  ["graph_def pbtxt", "GraphDef as text"],
  ["graph_def pb", "GraphDef as binary"],
];
const SWITCHES = {
  elide_weights: "Leave out the weights (text for reading only)",
  strip_default_attrs: "Strip default attributes",
  clear_devices: "Clear devices",
  refresh_op_list: "Refresh the op list",
  drop_unknown_fields: "Drop unknown fields",
};

function Convert({ model, params }: ViewProps) {
  const kind = model.kind === "event_file" ? "meta_graph" : model.kind;
  const [form, setForm] = useState(`${kind} ${model.encoding === "text" ? "pb" : "pbtxt"}`);
  const [options, setOptions] = useState<Params>({});
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const releases = useAnswer<Targets>("targets", {}).data?.releases.toReversed() ?? [];
  const [to, format] = form.split(" ");
  const keepsAll = to === "saved_model" && model.kind === "saved_model";
  const query = {
    ...params,
    ...options,
    to,
    format,
    meta_graph: keepsAll ? null : params.meta_graph,
  };
  // A download cannot show a refusal, so the server is asked first.
  const download = () => {
    setState({ busy: true });
    get("convert", { ...query, dry_run: true }).then(
      () => {
        setState({});
        save(urlOf("convert", query));
      },
      (error: Error) => setState({ error: error.message }),
    );
  };
  return (
    <div class="inset stack">
      <div class="toolbar">
        <Select label="Form" value={form} options={FORMS} onChange={setForm} />
        <Select
          label="Repair for"
          value={String(options.for ?? "")}
          options={[["", "no release"], ...releases.map((name) => `tf:${name}`)]}
          onChange={(target) => setOptions({ ...options, for: target })}
        />
      </div>
      <div class="toolbar">
        {Object.entries(SWITCHES).map(([key, label]) => (
          <Switch
            label={label}
            on={!!options[key]}
            onChange={(on) => setOptions({ ...options, [key]: on })}
          />
        ))}
      </div>
      <div class="toolbar">
        <button class="primary" disabled={state.busy} onClick={download}>
          Download
        </button>
        {state.busy && <Busy text="Converting…" />}
      </div>
      {state.error && <Problem text={state.error} />}
    </div>
  );
}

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
            <Badge word="warning" /> Not verified: {frozen.reason}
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
        <div class="inset">
          <Job<Frozen>
            task="freeze"
            action="Freeze"
            params={{ ...props.params, signature, shapes }}
            form={
              <div class="toolbar">
                <SignatureField keys={props.signatures} />
                <ShapesField />
              </div>
            }
            result={(frozen, fileUrl) => <FrozenGraph frozen={frozen} fileUrl={fileUrl} />}
          />
        </div>
      </Card>
    </>
  );
}
