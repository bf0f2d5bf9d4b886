import { useEffect } from "preact/hooks";
import type { JobStatus } from "../results.gen";
import { type Failure, get, NOT_FOUND, post } from "./server";
import { useKept } from "./useKept";
import { SERVER_ANSWERED } from "./useModels";

export interface Attempt {
  /** The files, settings and inputs that it was started with. */
  question?: string;
  job?: JobStatus;
  error?: string;
}

const POLL_MS = 300;
const STARTING: JobStatus = {
  id: "",
  state: "running",
  step: "starting",
  result: null,
  error: null,
};

/** The latest attempt at a job. It is kept when its view is left, and followed again on return. */
export function useAttempt(key: unknown[]) {
  const [attempt, keep] = useKept<Attempt>(key, {});
  const { job } = attempt;
  const follow = (request: Promise<JobStatus>, question = attempt.question) =>
    request.then(
      (status) => keep({ question, job: status }),
      (failure: Failure) => keep({ question, error: failure.message }),
    );

  useEffect(() => {
    if (!job?.id || job.state !== "running") return;
    const timer = setTimeout(() => follow(get("job", { id: job.id })), POLL_MS);
    return () => clearTimeout(timer);
  }, [job]);

  // A result's file is gone after a restart, or after many later jobs.
  useEffect(() => {
    if (job?.state !== "done") return;
    const watching = new AbortController();
    const dropIfGone = () =>
      get("job", { id: job.id }, watching.signal).catch(
        ({ status }: Failure) => status === NOT_FOUND && keep({}),
      );
    addEventListener(SERVER_ANSWERED, dropIfGone, { signal: watching.signal });
    return () => watching.abort();
  }, [job]);

  const start = (request: Promise<JobStatus>, question: string) => {
    keep({ question, job: STARTING });
    follow(request, question);
  };
  const cancel = () => follow(post("job_cancel", { id: job?.id }));
  return { attempt, start, cancel };
}
