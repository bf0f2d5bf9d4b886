import type { ComponentType } from "preact";
import type { ModelSummary } from "../results.gen";
import { CheckView } from "./check/CheckView";
import { CostView } from "./cost/CostView";
import { DiffView } from "./diff/DiffView";
import { ExportView } from "./export/ExportView";
import { GraphView } from "./graph/GraphView";
import { CollectionsView } from "./ops/CollectionsView";
import { OpListView } from "./ops/OpListView";
import { OpsView } from "./ops/OpsView";
import { SignaturesView } from "./signatures/SignaturesView";
import { SummaryView } from "./summary/SummaryView";
import type { ViewProps } from "./view";
import { WeightsView } from "./weights/WeightsView";

export interface View {
  key: string;
  label: string;
  group: string;
  Component: ComponentType<ViewProps>;
  /** What it asks, where a kind of model may have no answer to that. */
  question?: string;
}

const grouped = (group: string, views: Omit<View, "group">[]) =>
  views.map((view) => ({ ...view, group }));

export const VIEWS: View[] = [
  ...grouped("Look", [
    { key: "signatures", label: "Signatures", Component: SignaturesView, question: "graph" },
    { key: "graph", label: "Graph", Component: GraphView, question: "graph" },
    { key: "summary", label: "Summary", Component: SummaryView, question: "graph" },
    { key: "weights", label: "Weights", Component: WeightsView },
    { key: "cost", label: "Cost", Component: CostView, question: "graph" },
  ]),
  ...grouped("Release", [
    { key: "check", label: "Check", Component: CheckView, question: "graph" },
    { key: "diff", label: "Diff", Component: DiffView },
    { key: "export", label: "Convert", Component: ExportView, question: "convert" },
  ]),
  ...grouped("Internals", [
    { key: "ops", label: "Ops", Component: OpsView, question: "graph" },
    { key: "op_list", label: "Op list", Component: OpListView, question: "graph" },
    {
      key: "collections",
      label: "Collections",
      Component: CollectionsView,
      question: "collections",
    },
  ]),
];

/** Those that have a meaning for its kind. Without targets, Check is only the audit. */
export const viewsOf = ({ unanswered }: ModelSummary, views: View[]) =>
  views
    .filter(({ question }) => !unanswered.includes(question ?? ""))
    .map((view) =>
      view.key === "check" && unanswered.includes("check") ? { ...view, label: "Audit" } : view,
    );
