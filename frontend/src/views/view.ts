import type { Route } from "../host/route";
import type { Params } from "../host/server";
import type { ModelSummary } from "../results.gen";

export interface ViewProps {
  model: ModelSummary;
  models: ModelSummary[];
  route: Route;
  /** Names the model and meta graph to the server. */
  params: Params;
  signatures: string[];
}
