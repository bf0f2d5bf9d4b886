import type { Route } from "../host/route";
import type { Models } from "../host/useModels";
import type { ModelSummary } from "../results.gen";

/** A choice in the address that the files no longer offer, and what to say about it. */
export function missingChoice(model: ModelSummary, list: Models, route: Route) {
  const { meta_graph: index, signature, base } = route;
  const meta = model.meta_graphs[Number(index ?? model.default_meta_graph)];
  if (index && !meta) {
    const text = `This model has no meta graph ${index}. The default is shown instead.`;
    return { from: "meta_graph", text };
  }
  const signatures = meta?.signatures.length ? meta.signatures : ["inferred"];
  if (signature && !signatures.includes(signature)) {
    const text = `This model has no signature "${signature}". The default is shown instead.`;
    return { from: "signature", text };
  }
  if (base && list.complete && !list.models.some(({ path }) => path === base)) {
    const text = `"${base}" is not in the logdir, so it is no longer compared with.`;
    return { from: "base", text };
  }
}
