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

/** The readable version before this one, if there is any. */
export const previousVersion = (model: ModelSummary, models: ModelSummary[]) =>
  models.findLast(
    ({ group, version, error }) =>
      !error && group === model.group && (version ?? 0) < (model.version ?? 0),
  );

/** For `FilesState`. */
export const stateOf = (models: (ModelSummary | undefined)[]) =>
  models.map((model) => model?.state).join(" ");
