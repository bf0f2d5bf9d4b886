// Puts the members of one group in rows, and keeps a lane free wherever a wire passes a row.
//
//   row 0      ·          where wires come through the frame
//   row 1    conv  ·      a lane, for the wire that goes round `conv`
//   row 2      add
//   row 3      ·          where they leave
//
// dagre then orders each row and spaces it out.
import { graphlib, layout } from "@dagrejs/dagre";
import type { Level, Wire } from "./wiring";

/** A member or, without an id, a lane. */
export interface Slot {
  id?: string;
  row: number;
  width: number;
  x: number;
}

export interface Rows {
  members: Map<string, Slot>;
  lanes: Slot[];
  /** For each wire, its slot in each row from its start to its end. */
  chains: Map<Wire, Slot[]>;
  lastRow: number;
}

const [BETWEEN_CARDS, BETWEEN_LANES] = [28, 12];
// With more slots than this, dagre's search for fewer crossings takes seconds.
const MOST_SLOTS_TO_SORT = 2500;

export function rowsOf(level: Level, widthOf: (id: string) => number): Rows {
  const members = new Map<string, Slot>();
  for (const [id, row] of rowNumbers(level)) members.set(id, { id, row, width: widthOf(id), x: 0 });
  const lastRow = Math.max(0, ...[...members.values()].map((slot) => slot.row)) + 1;
  const lanes = new Map<string, Slot>();
  function lane(signal: string, row: number): Slot {
    const key = `${row} ${signal}`;
    const slot = lanes.get(key) ?? { row, width: 0, x: 0 };
    lanes.set(key, slot);
    return slot;
  }

  const chains = new Map<Wire, Slot[]>();
  for (const wire of level.wires) {
    const start = wire.from === null ? lane(wire.signal, 0) : (members.get(wire.from) as Slot);
    const end = wire.to === null ? lane(wire.signal, lastRow) : (members.get(wire.to) as Slot);
    const chain = [start];
    for (let row = start.row + 1; row < end.row; row++) chain.push(lane(wire.signal, row));
    chains.set(wire, [...chain, end]);
  }
  spaceOut([...members.values(), ...lanes.values()], [...chains.values()]);
  return { members, lanes: [...lanes.values()], chains, lastRow };
}

/** As high as its sources allow; but what gives more than it takes sinks to its first user. */
function rowNumbers({ members, wires }: Level): Map<string, number> {
  const ends = new Map(members.map(({ id }) => [id, { into: [] as Wire[], out: [] as Wire[] }]));
  for (const wire of wires) {
    if (wire.to !== null) ends.get(wire.to)?.into.push(wire);
    if (wire.from !== null) ends.get(wire.from)?.out.push(wire);
  }
  const rows = new Map<string, number>();
  const rowOf = (id: string | null) => (id === null ? 0 : (rows.get(id) ?? 0));
  for (const [id, { into }] of ends)
    rows.set(id, Math.max(0, ...into.map((wire) => rowOf(wire.from))) + 1);

  const signals = (some: Wire[]) => new Set(some.map((wire) => wire.signal)).size;
  for (const { id, kind } of members.toReversed()) {
    const { into = [], out = [] } = ends.get(id) ?? {};
    const users = out.filter((wire) => wire.to !== null).map((wire) => rowOf(wire.to));
    const staysOnTop = kind === "input" || kind === "argument";
    if (users.length && !staysOnTop && signals(out) > signals(into))
      rows.set(id, Math.min(...users) - 1);
  }
  return rows;
}

function spaceOut(slots: Slot[], chains: Slot[][]) {
  if (new Set(slots.map((slot) => slot.row)).size === slots.length) return;
  // dagre keeps nodes in plain objects, so it is given numbers and not a model's names.
  const names = new Map(slots.map((slot, index) => [slot, `n${index}`]));
  const graph = new graphlib.Graph();
  for (const [slot, name] of names) graph.setNode(name, { width: slot.width, height: 1 });
  for (const chain of chains) {
    const path = chain.map((slot) => names.get(slot) ?? "");
    path.slice(1).forEach((name, before) => graph.setEdge(path[before] ?? "", name, {}));
  }
  // dagre's own ranks would put a further row in each gap, at twice the cost.
  function ranker(working: graphlib.Graph) {
    for (const [{ id, row }, name] of names) {
      // What it takes for a dummy, it keeps straight and packs closely.
      const dummy = id === undefined ? "lane" : undefined;
      Object.assign(working.node(name), { rank: row, dummy });
    }
    // It expects a point from that further row on each edge. None is used here.
    for (const edge of working.edges()) working.edge(edge).points = [{ x: -1e9, y: -1e9 }];
  }
  graph.setGraph({ nodesep: BETWEEN_CARDS, edgesep: BETWEEN_LANES, ranker });
  layout(graph, { disableOptimalOrderHeuristic: slots.length > MOST_SLOTS_TO_SORT });
  for (const [slot, name] of names) slot.x = graph.node(name).x;
}
