import { useContext, useState } from "preact/hooks";
import { adjust } from "../../host/route";
import { get, save, urlOf } from "../../host/server";
import { FilesState, useAnswer } from "../../host/useAnswer";
import { Select, Switch } from "../../parts/controls";
import { CONVERT_SWITCHES } from "../../parts/flags";
import { Busy, Findings, Problem } from "../../parts/states";
import type { Download } from "../../results.gen";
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
const REMARKS: Record<string, string> = { elide_weights: " (text for reading only)" };

interface Outcome {
  /** The files and settings that it is of. */
  question?: string;
  busy?: boolean;
  download?: Download;
  error?: string;
}

const Report = ({ name, changes, findings }: Download) => (
  <div role="status" class="report">
    <div class="inset">
      Downloaded <code>{name}</code>
      {changes.length > 0 && (
        <ul>
          {changes.map((change) => (
            <li>{change}</li>
          ))}
        </ul>
      )}
    </div>
    <Findings findings={findings} />
  </div>
);

export function Convert({ model, params, route }: ViewProps) {
  const kind = model.kind === "event_file" ? "meta_graph" : model.kind;
  const form = route.form ?? `${kind} ${model.encoding === "text" ? "pb" : "pbtxt"}`;
  const releases = useAnswer<Targets>("targets", {}).data?.releases.toReversed() ?? [];
  const [to, format] = form.split(" ");
  const keepsAll = to === "saved_model" && model.kind === "saved_model";
  const query = {
    ...params,
    ...Object.fromEntries(Object.keys(CONVERT_SWITCHES).map((key) => [key, !!route[key]])),
    for: route.for,
    to,
    format,
    meta_graph: keepsAll ? null : params.meta_graph,
  };

  const question = JSON.stringify([useContext(FilesState), query]);
  const [last, setLast] = useState<Outcome>({});
  const outcome = last.question === question ? last : {};
  // A download can show neither a refusal nor findings, so the server is asked first.
  const convert = () => {
    setLast({ question, busy: true });
    get<Download>("convert", { ...query, dry_run: true }).then(
      (download) => {
        setLast({ question, download });
        save(urlOf("convert", query));
      },
      (error: Error) => setLast({ question, error: error.message }),
    );
  };

  return (
    <>
      <div class="inset stack">
        <div class="toolbar">
          <Select
            label="Form"
            value={form}
            options={FORMS}
            onChange={(chosen) => adjust({ form: chosen })}
          />
          <Select
            label="Repair for"
            value={route.for ?? ""}
            options={[["", "no release"], ...releases.map((name) => `tf:${name}`)]}
            onChange={(target) => adjust({ for: target })}
          />
        </div>
        <div class="toolbar">
          {Object.entries(CONVERT_SWITCHES).map(([key, label]) => (
            <Switch
              label={label + (REMARKS[key] ?? "")}
              on={!!route[key]}
              onChange={(on) => adjust({ [key]: on ? "1" : "" })}
            />
          ))}
        </div>
        <div class="toolbar">
          <button
            class="primary"
            aria-disabled={!!last.busy}
            onClick={() => last.busy || convert()}
          >
            Download
          </button>
          {last.busy && <Busy text="Converting…" />}
        </div>
        {outcome.error && <Problem text={outcome.error} />}
      </div>
      {outcome.download && <Report {...outcome.download} />}
    </>
  );
}
