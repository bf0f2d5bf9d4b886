// A scene from no more than names.
import type { Scene, SceneItem } from "../../results.gen";

export function node(id: string, parent = ""): SceneItem {
  const texts = {
    label: id,
    caption: "",
    ops: ["Relu"],
    family: "",
    device: "",
    precision: "",
    status: "",
  };
  return { id, parent, kind: "node", ...texts, weights: [], node_count: 1, times: 1, open: false };
}

/** Each edge is written "source target", with "back" or an operand's number after that. */
export function sceneOf(items: SceneItem[], ...edges: string[]): Scene {
  return {
    root: "",
    breadcrumbs: [],
    items,
    edges: edges.map((edge) => {
      const [source = "", target = "", note = ""] = edge.split(" ");
      const back = note === "back";
      const carried = { tensors: [[source, 0]] as [string, number][], count: 1 };
      return { source, target, control: false, back, operand: back ? "" : note, ...carried };
    }),
    start: null,
    revealed: null,
    toggled: [],
    node_count: items.length,
    folds_repeats: true,
    truncated: false,
  };
}
