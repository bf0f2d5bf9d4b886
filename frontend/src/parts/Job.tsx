import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { get, type Params, post, urlOf, useAnswer } from "../host/server";
import type { Execution, JobStatus } from "../results.gen";
import { Code } from "./controls";
import { Busy, Loaded, Problem } from "./states";

interface Props<Result> {
  task: "run" | "freeze";
  action: string;
  params: Params;
  body?: string;
  form?: ComponentChildren;
  result: (result: Result, fileUrl: string) => ComponentChildren;
}

/** Runs a model on the server, with progress and cancel; where that is off, shows the command. */
export function Job<Result>({ task, action, params, body, form, result }: Props<Result>) {
  const execution = useAnswer<Execution>("execution", { ...params, fetch: null, first_nan: null });
  const [job, setJob] = useState<JobStatus>();
  const [error, setError] = useState<string>();
  const follow = (request: Promise<JobStatus>) =>
    request.then(setJob, (failure: Error) => {
      setJob(undefined);
      setError(failure.message);
    });
  const running = job?.state === "running";
  useEffect(() => {
    if (!running) return;
    const timer = setTimeout(() => follow(get("job", { id: job.id })), 300);
    return () => clearTimeout(timer);
  }, [job]);
  const start = () => {
    setError(undefined);
    follow(post(task, params, body));
  };

  return (
    <Loaded answer={execution}>
      {({ obstacle, ...commands }) =>
        obstacle ? (
          <>
            <p class="muted">{obstacle} In a terminal:</p>
            <Code label="Command" text={commands[`${task}_command`]} />
          </>
        ) : (
          <>
            {form}
            <div class="toolbar">
              <button class="primary" disabled={running} onClick={start}>
                {action}
              </button>
              {running && (
                <button onClick={() => follow(post("job_cancel", { id: job.id }))}>Cancel</button>
              )}
              {running && <Busy text={`${job.step}…`} />}
              {job?.state === "cancelled" && <span role="status">Cancelled.</span>}
            </div>
            {(error ?? job?.error) && <Problem text={error ?? job?.error ?? ""} />}
            {job?.state === "done" &&
              result(job.result as Result, urlOf("job_file", { id: job.id }))}
          </>
        )
      }
    </Loaded>
  );
}
