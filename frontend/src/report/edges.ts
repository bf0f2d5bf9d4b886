// The edges into one closed card. `analysis/graph_view/edges.py` does the same for the server.
import type { AtlasCard, SceneEdge, Use } from "../results.gen";

const CONTROL = -1;
const MOST_TENSORS = 3;
const MOST_NAMED = 2;
const GROUP_KINDS = ["group", "section", "repeat", "side"];

export const isGroup = ({ item }: AtlasCard) => GROUP_KINDS.includes(item.kind);

const distinct = (uses: Use[], key: (use: Use) => unknown) => [
  ...new Map(uses.map((use) => [String(key(use)), use])).values(),
];

function few(names: string[]): string {
  const all = [...new Set(names.filter(Boolean))];
  return all.slice(0, MOST_NAMED).join(", ") + (all.length > MOST_NAMED ? "…" : "");
}

/** An op numbers its inputs. A group of several names the parts of it that they go to. */
function operands(card: AtlasCard, edges: Use[][]): string[] {
  const all = edges.flat();
  const hasOneUser = distinct(all, (use) => use.user).length === 1;
  if (hasOneUser && (!isGroup(card) || edges.length > 1)) {
    const isTold = distinct(all, (use) => use.tensor).length > 1 || all[0]?.is_ordered;
    return edges.map((uses) => (isTold ? few(uses.flatMap((use) => use.places)) : ""));
  }
  const parts = edges.map((uses) => few(uses.map((use) => use.part)));
  return new Set(parts).size > 1 ? parts : [];
}

/** `holder` gives the closed card in which another lies. */
export function edgesInto(card: AtlasCard, holder: (id: string) => string): SceneEdge[] {
  const target = card.item.id;
  const bySource = new Map<string, { source: string; back: boolean; data: Use[] }>();
  for (const use of card.uses) {
    const source = holder(use.source);
    if (source === target) continue;
    const key = `${use.back} ${source}`;
    const edge = bySource.get(key) ?? { source, back: use.back, data: [] };
    bySource.set(key, edge);
    if (use.tensor[1] !== CONTROL) edge.data.push(use);
  }
  const edges = [...bySource.values()];
  const names = operands(
    card,
    edges.map(({ data }) => data).filter((data) => data.length),
  );
  return edges.map(({ source, back, data }) => {
    const tensors = distinct(data, (use) => use.tensor).map((use) => use.tensor);
    return {
      source,
      target,
      control: !tensors.length,
      back,
      tensors: tensors.slice(0, MOST_TENSORS),
      count: tensors.length,
      operand: (data.length && names.shift()) || "",
    };
  });
}
