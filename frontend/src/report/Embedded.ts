// Answers the tab's questions from what a report holds.
import type { Report } from "../host/report";
import type { Route } from "../host/route";
import { Failure, NOT_FOUND, type Params } from "../host/server";
import type { Atlas, Histogram, ReportContents, Weights } from "../results.gen";
import { matcher } from "./matcher";
import { Scenes, type Viewpoint } from "./scenes";

// Each view of a report, with an answer that it cannot do without.
const NEEDS: Record<string, string> = {
  gate: "gate",
  signatures: "signatures",
  graph: "signatures",
  summary: "signatures",
  weights: "weights",
  check: "audit",
  diff: "diff",
  op_list: "op_list",
};

const text = (value: Params[string]) => String(value ?? "");
const viewpoint = ({ toggled, reveal }: Params): Viewpoint => ({
  toggled: text(toggled).split("\n").filter(Boolean),
  reveal: text(reveal),
});

export class Embedded implements Report {
  readonly base?: string;
  private readonly graphs = new Map<string, Scenes>();

  constructor(
    private readonly contents: ReportContents,
    private readonly layoutUrl: string,
  ) {
    this.base = contents.base?.path;
  }

  layoutWorker = () => new Worker(this.layoutUrl);

  private holds = (key: string) =>
    Object.hasOwn(this.contents.answers, key) || Object.hasOwn(this.contents.errors, key);

  private stored<T>(key: string): T {
    const { answers, errors } = this.contents;
    if (!this.holds(key)) throw new Failure("That is not in this report.", NOT_FOUND);
    if (Object.hasOwn(errors, key)) throw new Failure(errors[key] ?? "", NOT_FOUND);
    return answers[key] as T;
  }

  private signature = ({ signature }: Params) => signature || this.contents.signatures[0];
  private graphKey = (of: Params) => `${of.base ? "changes" : "graph"} ${this.signature(of)}`;

  private scenes(params: Params): Scenes {
    const key = this.graphKey(params);
    const found = this.graphs.get(key) ?? new Scenes(this.stored<Atlas>(key));
    this.graphs.set(key, found);
    return found;
  }

  /** In the chosen signature if that has it, and else in any. */
  private locate(name: string, chosen: Params[string]) {
    for (const signature of [this.signature({ signature: chosen }), ...this.contents.signatures]) {
      const isDrawn = Object.hasOwn(this.contents.answers, this.graphKey({ signature }));
      const box = isDrawn && this.scenes({ signature }).find(name);
      if (box) return { subject: { signature, inlined: true }, box };
    }
  }

  private tensor(key: string) {
    const statistics = this.stored<Weights>("weights").tensors.find((row) => row.key === key);
    const histograms = new Map(
      Object.entries(this.stored<Record<string, Histogram>>("histograms")),
    );
    const isMeasured = statistics?.nan_count != null;
    return { statistics: isMeasured ? statistics : null, histogram: histograms.get(key) ?? null };
  }

  private weightsMatching(search: string) {
    const [matches, { tensors }] = [matcher(search), this.stored<Weights>("weights")];
    return { keys: tensors.filter((t) => matches(`${t.name}\n${t.key}`)).map(({ key }) => key) };
  }

  answer(route: string, params: Params): unknown {
    switch (route) {
      case "graph":
        return this.scenes(params).scene(viewpoint(params));
      case "graph_shapes":
        return this.scenes(params).shapes(viewpoint(params));
      case "graph_cost":
        return this.scenes(params).values(text(params.measure));
      case "graph_node":
        return this.scenes(params).details(text(params.node));
      case "graph_search":
        return this.scenes(params).search(text(params.search));
      case "graph_locate":
        return this.locate(text(params.node), params.signature) ?? this.stored(route);
      case "summary":
        return this.stored(`summary ${this.signature(params)}`);
      case "check":
        return this.stored(`check ${params.target || this.contents.default_target}`);
      case "targets":
        return { defaults: this.contents.targets, releases: [] };
      case "tensor":
        return this.tensor(text(params.tensor));
      case "weight_search":
        return this.weightsMatching(text(params.search));
      default:
        return this.stored(route);
    }
  }

  has(route: Route): boolean {
    if (!route.view) return true;
    if (!this.holds(NEEDS[route.view] ?? "")) return false;
    if (route.view !== "graph") return true;
    if (route.find) return !!this.locate(route.find, route.signature);
    return !route.function && !route.whole && this.holds(this.graphKey(route));
  }
}
