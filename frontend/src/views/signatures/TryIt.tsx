import { useState } from "preact/hooks";
import { currentRoute } from "../../host/route";
import { get, type Params } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { useKept } from "../../host/useKept";
import { ShapesField, Switch } from "../../parts/controls";
import { visibleInLines } from "../../parts/format";
import { Job } from "../../parts/Job";
import { Problem } from "../../parts/states";
import type { Run, SampleInputs, SignatureUsage } from "../../results.gen";
import { Outputs } from "./Outputs";

export function TryIt({ usage, params }: { usage: SignatureUsage; params: Params }) {
  const { signature, examples } = usage;
  const [typed, setTyped] = useKept<string | undefined>(["inputs", params], undefined);
  const [fetch, setFetch] = useKept(["fetch", params], "");
  const [firstNan, setFirstNan] = useKept(["first NaN", params], false);
  const [fillError, setFillError] = useState<string>();
  const shaped = { ...params, shapes: currentRoute().shapes };

  // Nobody would guess that features can be typed, so the box starts with them.
  const takesFeatures = examples.length > 0;
  const sample = useAnswer<SampleInputs>("sample_inputs", takesFeatures ? params : null);
  const inputs = typed ?? visibleInLines(sample.data?.text ?? "");
  const fill = () => {
    setFillError(undefined);
    get<SampleInputs>("sample_inputs", shaped).then(
      ({ text }) => setTyped(visibleInLines(text)),
      (error: Error) => setFillError(error.message),
    );
  };

  const keys = Object.keys(signature.inputs).map((key) => `${JSON.stringify(key)}: […]`);
  const form = (
    <>
      {takesFeatures && (
        <p class="muted">
          Type the features of one example, or a list of examples. They are serialized for you.
        </p>
      )}
      <textarea
        aria-label="Inputs as JSON"
        rows={3}
        spellcheck={false}
        disabled={sample.loading && !sample.data}
        placeholder={`Leave empty for made-up inputs, or give JSON: {${keys.slice(0, 3).join(", ")}}`}
        value={inputs}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <div class="toolbar">
        <button onClick={fill}>Fill in an example</button>
        <ShapesField />
        <label class="field">
          <span>Also fetch</span>
          <input
            class="name"
            placeholder="dense/Relu"
            value={fetch}
            onInput={(event) => setFetch(event.currentTarget.value)}
          />
        </label>
        <Switch label="Find the first NaN" on={firstNan} onChange={setFirstNan} />
      </div>
      {fillError && <Problem text={fillError} />}
    </>
  );
  return (
    <Job<Run>
      task="run"
      action="Run"
      slot={signature.key}
      params={{ ...shaped, fetch, first_nan: firstNan }}
      body={inputs.trim() || undefined}
      form={form}
      result={(run, fileUrl) => <Outputs run={run} fileUrl={fileUrl} />}
    />
  );
}
