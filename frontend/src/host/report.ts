// In a report, the page has no server: its answers are in the file.
import type { Route } from "./route";
import type { Params } from "./server";

export interface Report {
  /** Throws a `Failure`, as a route does. */
  answer(route: string, params: Params): unknown;
  /** Whether a link to this place would show anything. */
  has(route: Route): boolean;
  layoutWorker(): Worker;
  base?: string;
}

export let report: Report | undefined;

export function answerFrom(embedded: Report) {
  report = embedded;
}
