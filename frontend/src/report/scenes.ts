// The explorer's answers, from an atlas. `analysis/graph_view/scene.py` gives the server's.
import { Failure, NOT_FOUND } from "../host/server";
import { counted } from "../parts/format";
import type {
  Atlas,
  AtlasCard,
  NodeDetails,
  Scene,
  SceneEdge,
  SceneItem,
  SceneShapes,
  SceneValues,
  SearchHit,
  SearchHits,
} from "../results.gen";
import { edgesInto } from "./edges";
import { matcher } from "./matcher";

const MOST_ITEMS = 3000;
const MOST_HITS = 200;

export interface Viewpoint {
  toggled: string[];
  reveal?: string;
}

/** Gradients read nearly every layer. A closed side counts those edges and draws none. */
function withSidesApart(items: SceneItem[], edges: SceneEdge[]) {
  const sides = new Set(items.filter((i) => i.kind === "side" && !i.open).map(({ id }) => id));
  function captioned(item: SceneItem): SceneItem {
    const hidden = edges.filter(({ source, target }) => [source, target].includes(item.id)).length;
    const more = hidden ? `, ${counted(hidden, "edge")} hidden` : "";
    return { ...item, caption: counted(item.node_count, "node") + more };
  }
  return {
    items: items.map((item) => (sides.has(item.id) ? captioned(item) : item)),
    edges: edges.filter(({ source, target }) => !sides.has(source) && !sides.has(target)),
  };
}

const hitOn = ({ item }: AtlasCard): SearchHit => ({ id: item.id, op: item.ops[0] ?? "" });

export class Scenes {
  private readonly cards = new Map<string, AtlasCard>();
  private readonly children = new Map<string, AtlasCard[]>();
  private readonly places: Map<string, string>;
  private readonly folded: Map<string, string>;
  private readonly types: Map<string, string>;

  constructor(private readonly atlas: Atlas) {
    this.places = new Map(Object.entries(atlas.places));
    this.folded = new Map(Object.entries(atlas.folded));
    this.types = new Map(Object.entries(atlas.types));
    for (const card of atlas.cards) {
      this.cards.set(card.item.id, card);
      const siblings = this.children.get(card.item.parent) ?? [];
      this.children.set(card.item.parent, siblings);
      siblings.push(card);
    }
  }

  /** The card that shows what has this name. */
  find = (name: string) => (this.cards.has(name) ? name : this.places.get(name));

  /** The card and those around it, from the outside in. */
  private path(id: string): string[] {
    const parent = this.cards.get(id)?.item.parent;
    return parent ? [...this.path(parent), id] : [id];
  }

  private holders(items: SceneItem[]) {
    const closed = new Set(items.filter(({ open }) => !open).map(({ id }) => id));
    return (id: string) => this.path(id).find((outer) => closed.has(outer)) ?? id;
  }

  scene({ toggled, reveal }: Viewpoint): Scene {
    const revealed = (reveal && this.find(reveal)) || null;
    const path = revealed ? this.path(revealed).slice(0, -1) : [];
    const atFirst = new Set(this.atlas.opened);
    const opened = new Set(atFirst);
    for (const id of new Set(toggled)) if (!opened.delete(id)) opened.add(id);
    for (const id of path) opened.add(id);

    const pending = [...(this.children.get("") ?? [])];
    const items: SceneItem[] = [];
    const closed: AtlasCard[] = [];
    let truncated = false;
    for (const card of pending) {
      const { id } = card.item;
      const inner = this.children.get(id);
      const open = opened.has(id) && !!inner && (pending.length < MOST_ITEMS || path.includes(id));
      truncated ||= opened.has(id) && !open;
      items.push(open ? { ...card.item, open, weights: [] } : card.item);
      if (open) pending.push(...inner);
      else closed.push(card);
    }
    const holder = this.holders(items);
    const edges = closed.flatMap((card) => edgesInto(card, holder));
    return {
      root: "",
      breadcrumbs: [],
      ...withSidesApart(items, edges),
      start: this.atlas.start && holder(this.atlas.start),
      revealed,
      toggled: [...new Set([...opened, ...atFirst])]
        .filter((id) => opened.has(id) !== atFirst.has(id))
        .sort(),
      node_count: this.atlas.node_count,
      folds_repeats: this.atlas.folds_repeats,
      truncated,
    };
  }

  shapes(view: Viewpoint): SceneShapes {
    const { items, edges } = this.scene(view);
    const tensors = edges.flatMap((edge) => edge.tensors);
    const numbered = new Set(tensors.filter(([, port]) => port).map(([name]) => name));
    const label = ({ count, source, tensors: [[name, port] = ["", 0]] }: SceneEdge) => {
      if (count !== 1) return count ? `${count} tensors` : "";
      const text = this.types.get(`${name}:${port}`) ?? "";
      return numbered.has(name) && name === source ? `:${port} ${text}` : text;
    };
    const holder = this.holders(items);
    return {
      edges: edges.map(label),
      conflicts: this.atlas.conflicts.map((c) => ({ ...c, item: c.item && holder(c.item) })),
    };
  }

  values(measure: string): SceneValues {
    const pairs = this.atlas.cards.map(({ item, measures }) => [item.id, measures[measure]]);
    return { values: Object.fromEntries(pairs.filter(([, value]) => value)) };
  }

  details(name: string): NodeDetails {
    const card = this.cards.get(this.find(name) ?? "");
    if (!card) throw new Failure(`This report has no node "${name}".`, NOT_FOUND);
    const op = this.folded.get(name);
    return op ? { ...card.details, folded: `${name} (${op})` } : card.details;
  }

  /** A node, layer, scope, key or `node@function`, perhaps with one of its outputs. */
  private named(text: string): SearchHit[] {
    const name = text.replace(/^\^|(:\w+)?:\d+(?=@|$)/g, "");
    const op = this.folded.get(name);
    if (op) return [{ id: name, op }];
    const byId = (id: string) => this.cards.get(this.find(id) ?? "");
    const isEnd = ({ item }: AtlasCard) => /put$/.test(item.kind) && item.label === name;
    const inFull = this.atlas.omitted_scopes.flatMap((scope) => [scope + name, `${scope}${name}/`]);
    const card =
      byId(text) ??
      byId(name) ??
      this.atlas.cards.find((each) => isEnd(each) || each.details.origin === name) ??
      inFull.map(byId).find(Boolean);
    return card ? [hitOn(card)] : [];
  }

  /** First what the text names; then matches in cards, in folded nodes, and in attributes. */
  search(text: string): SearchHits {
    const matches = matcher(text);
    const isInnermost = ({ item }: AtlasCard) => !this.children.has(item.id);
    const cards = this.atlas.cards.filter((c) => isInnermost(c) && c.item.kind !== "result");
    const attributes = ({ details }: AtlasCard) =>
      Object.entries(details.attributes).map((pair) => pair.join("="));
    const found = [
      ...this.named(text.trim()),
      ...cards
        .filter(({ item }) => matches([item.id, ...item.ops, item.label].join("\n")))
        .map(hitOn),
      ...[...this.folded]
        .filter((node) => matches(node.join("\n")))
        .map(([id, op]) => ({ id, op })),
      ...cards
        .filter((card) => matches([card.details.device, ...attributes(card)].join("\n")))
        .map(hitOn),
    ];
    const hits = [...new Map(found.map((hit) => [hit.id, hit])).values()];
    return { total: hits.length, hits: hits.slice(0, MOST_HITS) };
  }
}
