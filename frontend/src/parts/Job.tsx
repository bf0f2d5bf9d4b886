import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { report } from "../host/report";
import { type Params, post, urlOf } from "../host/server";
import { FilesState, useAnswer } from "../host/useAnswer";
import { type Attempt, useAttempt } from "../host/useAttempt";
import type { Execution } from "../results.gen";
import { Code } from "./controls";
import { Prose, Topic } from "./Prose";
import { Busy, Loaded, Problem } from "./states";

interface Props<Result> {
  task: "run" | "freeze" | "confirm" | "compare" | "profile";
  action: string;
  /** Tells this job from the model's others of its task. */
  slot?: string;
  params: Params;
  body?: string;
  form?: ComponentChildren;
  result?: (result: Result, fileUrl: string, id: string) => ComponentChildren;
  /** Places the controls, where the result changes what stands around them. */
  around?: (controls: ComponentChildren, result?: Result) => ComponentChildren;
}

const COMMANDS: Record<string, string> = { confirm: "check", compare: "diff" };
const LONGEST_INLINE_INPUTS = 2000;

/** Runs a model on the server, with progress and cancel; where that is off, shows the command. */
export const Job = <Result,>(props: Props<Result>) =>
  report ? <>{props.around?.(null)}</> : <LiveJob {...props} />;

function LiveJob<Result>(props: Props<Result>) {
  const { task, action, slot, params, body, form, result, around } = props;
  const execution = useAnswer<Execution>("execution", { ...params, fetch: null, first_nan: null });
  const question = JSON.stringify([useContext(FilesState), params, body]);
  const { attempt, start, cancel } = useAttempt([task, params.model, params.meta_graph, slot]);
  const running = attempt.job?.state === "running" ? attempt.job : undefined;
  // An outcome is shown only beside the settings that led to it.
  const outcome: Attempt = attempt.question === question ? attempt : {};
  const { job } = outcome;
  const error = outcome.error ?? job?.error;
  const inputs = body && body.length > LONGEST_INLINE_INPUTS ? "FILE" : body;

  const controls = (
    <Topic.Provider value={{ task: COMMANDS[task] ?? task, params: { ...params, inputs } }}>
      <Loaded answer={execution}>
        {({ obstacle, ...commands }) =>
          obstacle ? (
            <>
              <p class="muted">
                <Prose text={obstacle} /> In a terminal:
              </p>
              <Code label="Command" text={commands[`${task}_command`]} />
            </>
          ) : (
            <>
              {form}
              <div class="toolbar">
                <button
                  class="primary"
                  aria-disabled={!!running}
                  onClick={() => running || start(post(task, params, body), question)}
                >
                  {action}
                </button>
                {running?.id && <button onClick={cancel}>Cancel</button>}
                {running && <Busy text={`${running.step}…`} />}
                {job?.state === "cancelled" && <span role="status">Cancelled.</span>}
              </div>
              {error && <Problem text={error} />}
              {job?.state === "done" &&
                result?.(job.result as Result, urlOf("job_file", { id: job.id }), job.id)}
            </>
          )
        }
      </Loaded>
    </Topic.Provider>
  );
  const finished = job?.state === "done" ? (job.result as Result) : undefined;
  return <>{around ? around(controls, finished) : controls}</>;
}
