import { useState } from "preact/hooks";
import { currentRoute } from "../../host/route";
import { get, type Params } from "../../host/server";
import { ShapesField, Switch } from "../../parts/controls";
import { Job } from "../../parts/Job";
import type { Run, Signature } from "../../results.gen";
import { Outputs } from "./Outputs";

export function TryIt({ signature, params }: { signature: Signature; params: Params }) {
  const [inputs, setInputs] = useState("");
  const [fetch, setFetch] = useState("");
  const [firstNan, setFirstNan] = useState(false);
  const shaped = { ...params, shapes: currentRoute().shapes };
  const fill = () =>
    get<{ inputs: unknown }>("request", shaped).then(
      (body) => setInputs(JSON.stringify(body.inputs)),
      (error: Error) => setInputs(error.message),
    );
  const keys = Object.keys(signature.inputs).map((key) => `${JSON.stringify(key)}: […]`);
  const form = (
    <>
      <textarea
        aria-label="Inputs as JSON"
        rows={3}
        placeholder={`Leave empty for made-up inputs, or give JSON: {${keys.slice(0, 3).join(", ")}}`}
        value={inputs}
        onInput={(event) => setInputs(event.currentTarget.value)}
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
    </>
  );
  return (
    <Job<Run>
      task="run"
      action="Run"
      params={{ ...shaped, fetch, first_nan: firstNan }}
      body={inputs.trim() || "{}"}
      form={form}
      result={(run, fileUrl) => <Outputs run={run} fileUrl={fileUrl} />}
    />
  );
}
