import { useState } from "preact/hooks";
import { report } from "../host/report";
import { adjust, currentRoute } from "../host/route";

export type Options = (string | [value: string, label: string])[];
const pair = (option: Options[number]) => (typeof option === "string" ? [option, option] : option);

interface ChoiceProps {
  label: string;
  value: string;
  options: Options;
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: ChoiceProps) {
  return (
    <label class="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(pair).map(([key, text]) => (
          <option value={key}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Segments({ label, value, options, onChange }: ChoiceProps) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(pair).map(([key = "", text]) => (
        <button aria-pressed={key === value} onClick={() => onChange(key)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Switch(props: { label: string; on: boolean; onChange: (on: boolean) => void }) {
  return (
    <label class="field">
      <input
        type="checkbox"
        checked={props.on}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

/** Every view that shows shapes follows this. */
export function ShapesField() {
  const [draft, setDraft] = useState<string>();
  const apply = (shapes: string) => {
    adjust({ shapes });
    setDraft(undefined);
  };
  if (report) return null;
  return (
    <label class="field" title="Separate several inputs with a semicolon">
      <span>Input shapes</span>
      <input
        class="name"
        placeholder="name=1,224,224,3"
        value={draft ?? currentRoute().shapes ?? ""}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onChange={(event) => apply(event.currentTarget.value)}
      />
    </label>
  );
}

export function SignatureField({ keys, none }: { keys: string[]; none?: string }) {
  if (keys.length < (none ? 1 : 2)) return null;
  return (
    <Select
      label="Signature"
      value={currentRoute().signature ?? ""}
      options={[["", none ?? "default"], ...keys]}
      onChange={(signature) => adjust({ signature, page: undefined })}
    />
  );
}

export function Code({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState<string>();
  const [isBarred, setIsBarred] = useState(false); // as by the page around a notebook's frame
  return (
    <div class="code">
      <pre tabIndex={0} role="group" aria-label={label}>
        {text}
      </pre>
      {navigator.clipboard && !isBarred && (
        <button
          onClick={() =>
            navigator.clipboard.writeText(text).then(
              () => setCopied(text),
              () => setIsBarred(true),
            )
          }
        >
          {copied === text ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}
