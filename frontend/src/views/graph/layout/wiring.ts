// Cuts each edge into one wire for each open group that it passes through.
//
//   a -> b, with a in the group A and b in B, is three wires:
//   in A from a to the frame, in the root from A to B, and in B from the frame to b.
//
// Edges that carry the same tensors share their wires for as long as they go the same way.
import type { Scene, SceneEdge, SceneItem } from "../../../results.gen";

/** It runs downwards. An end that is null is on the group's own frame. */
export interface Wire {
  group: string;
  signal: string;
  from: string | null;
  to: string | null;
}

export interface Level {
  /** Each wire runs from an earlier member to a later one. */
  members: SceneItem[];
  wires: Wire[];
}

export interface Course {
  wires: Wire[];
  /** The edge runs up its wires, as the back edge of a loop does. */
  isUpwards: boolean;
}

/** The cards from a member of the group that holds both ends, down to each end. */
interface Trails {
  group: string;
  source: string[];
  target: string[];
}

export function wiring(scene: Scene): { levels: Map<string, Level>; courses: Course[] } {
  const levels = new Map<string, Level>([[scene.root, { members: [], wires: [] }]]);
  const lineage = new Map<string, string[]>([[scene.root, []]]);
  // A scene lists each group before its members.
  for (const item of scene.items) {
    if (item.open) levels.set(item.id, { members: [], wires: [] });
    levels.get(item.parent)?.members.push(item);
    lineage.set(item.id, [...(lineage.get(item.parent) ?? []), item.id]);
  }

  function trailsOf(edge: SceneEdge): Trails {
    const [source = [], target = []] = [lineage.get(edge.source), lineage.get(edge.target)];
    const shared = source.findIndex((id, depth) => id !== target[depth]);
    const group = source[shared - 1] ?? scene.root;
    return { group, source: source.slice(shared), target: target.slice(shared) };
  }

  const trails = scene.edges.map(trailsOf);
  const above = new Map(scene.items.map((item) => [item.id, new Set<string>()]));
  trails.forEach(({ source: [source = ""], target: [target = ""] }, index) => {
    if (scene.edges[index]?.back) above.get(source)?.add(target);
    else above.get(target)?.add(source);
  });
  const places = new Map<string | undefined, number>();
  for (const level of levels.values()) {
    level.members = inFlowOrder(level.members, above);
    level.members.forEach((member, place) => places.set(member.id, place));
  }

  const known = new Map<string, Wire>();
  function shared(wire: Wire): Wire {
    const key = JSON.stringify(wire);
    if (!known.has(key)) {
      known.set(key, wire);
      levels.get(wire.group)?.wires.push(wire);
    }
    return known.get(key) ?? wire;
  }

  const courses = trails.map(({ group, source, target }, index) => {
    const edge = scene.edges[index] as SceneEdge;
    const isUpwards = (places.get(source[0]) ?? 0) > (places.get(target[0]) ?? 0);
    const signal = isUpwards ? `up ${index}` : signalOf(edge);
    const [upper, lower] = isUpwards ? [target, source] : [source, target];
    return { isUpwards, wires: wiresAlong(group, upper, lower, signal).map(shared) };
  });
  return { levels, courses };
}

export const signalOf = (edge: SceneEdge) =>
  JSON.stringify([edge.source, edge.tensors, edge.count]);

function wiresAlong(group: string, upper: string[], lower: string[], signal: string): Wire[] {
  const leaving = upper.slice(1).map((from, depth) => {
    return { group: upper[depth] ?? "", signal, from, to: null };
  });
  const entering = lower.slice(1).map((to, depth) => {
    return { group: lower[depth] ?? "", signal, from: null, to };
  });
  const across = { group, signal, from: upper[0] ?? null, to: lower[0] ?? null };
  return [...leaving.reverse(), across, ...entering];
}

/** Two groups may feed each other. Then the one whose work begins first goes above. */
function inFlowOrder(members: SceneItem[], above: Map<string, Set<string>>): SceneItem[] {
  const waiting = new Map(members.map((member) => [member.id, member]));
  const isReady = ({ id }: SceneItem) => [...(above.get(id) ?? [])].every((a) => !waiting.has(a));
  const ordered: SceneItem[] = [];
  while (waiting.size) {
    const rest = [...waiting.values()];
    const next = rest.find(isReady) ?? (rest[0] as SceneItem);
    waiting.delete(next.id);
    ordered.push(next);
  }
  return ordered;
}
