// The boxes and wires of one group, once the size of each member is known.
// A wire is upright within a row and bends only between two, so it never meets a card.
import type { Point, Rect } from "../geometry";
import { spreadPins } from "./pins";
import { type Rows, rowsOf, type Slot } from "./rows";
import type { Level, Wire } from "./wiring";

/** A member, as its parent sees it. */
export interface Shape {
  width: number;
  height: number;
  /** What to line up with the cards above and below, from its left side. */
  axis: number;
  /** Of an open group: where each signal crosses its frame, from its left side. */
  ports?: Map<string, number>;
}

/** Its top left corner is at 0, 0. */
export interface Contents {
  width: number;
  height: number;
  boxes: Map<string, Rect>;
  paths: Map<Wire, Point[]>;
}

const GAP = { betweenCards: 40, atPorts: 24, atFrame: 12, toBend: 8, most: 130 };
// A gap grows with the sideways reach of its wires, so that they do not run flat.
const SLOPE = 0.12;
// A wire is straight where it leaves a card, for its label, and where it arrives, for its arrow.
const [LABEL, ARROW] = [14, 9];

export function contentsOf(level: Level, shapes: Map<string, Shape>): Contents {
  const shapeOf = (id: string) => shapes.get(id) as Shape;
  const rows = rowsOf(level, (id) => {
    const { width, axis } = shapeOf(id);
    return 2 * Math.max(axis, width - axis);
  });
  const boxes = new Map<string, Rect>();
  for (const [id, slot] of rows.members) {
    const { width, height, axis } = shapeOf(id);
    boxes.set(id, { x: slot.x - axis, y: 0, width, height });
  }
  const width = shiftToZero([...boxes.values()], [...rows.members.values()], rows.lanes);
  const courses = xsOfWires(rows, boxes, shapes);
  const { tops, bottoms } = bands(rows, boxes, courses);
  for (const [id, box] of boxes) box.y = tops[rows.members.get(id)?.row ?? 0] ?? 0;

  const paths = new Map<Wire, Point[]>();
  for (const [wire, chain] of rows.chains) {
    const points = chain.flatMap(({ id, row }, index) => {
      const [x = 0, top = 0, bottom = 0] = [courses.get(wire)?.[index], tops[row], bottoms[row]];
      const box = id === undefined ? undefined : boxes.get(id);
      let ys = [top, bottom];
      if (box && index > 0) ys = [top - ARROW, top];
      else if (box) ys = [top + box.height, Math.max(bottom, top + box.height + LABEL)];
      return ys.map((y) => ({ x, y }));
    });
    paths.set(wire, points);
  }
  return { width, height: bottoms.at(-1) ?? 0, boxes, paths };
}

/** Gives the width that they take. */
function shiftToZero(boxes: Rect[], members: Slot[], lanes: Slot[]): number {
  let [left, right] = [Infinity, -Infinity];
  for (const { x, width } of [...boxes, ...lanes]) {
    left = Math.min(left, x);
    right = Math.max(right, x + width);
  }
  for (const placed of [...boxes, ...members, ...lanes]) placed.x -= left;
  return boxes.length ? right - left : 0;
}

/** For each wire, its x in each row that it is in. */
function xsOfWires(rows: Rows, boxes: Map<string, Rect>, shapes: Map<string, Shape>) {
  const courses = new Map<Wire, number[]>();
  const leaving = new Map([...boxes.keys()].map((id) => [id, [] as Wire[]]));
  const arriving = new Map([...boxes.keys()].map((id) => [id, [] as Wire[]]));
  for (const [wire, chain] of rows.chains) {
    const xs = chain.map(({ id, x }) => {
      const port = id === undefined ? undefined : shapes.get(id)?.ports?.get(wire.signal);
      return port === undefined ? x : (boxes.get(id ?? "")?.x ?? 0) + port;
    });
    courses.set(wire, xs);
    if (wire.from !== null) leaving.get(wire.from)?.push(wire);
    if (wire.to !== null) arriving.get(wire.to)?.push(wire);
  }

  function pin(wiresOf: Map<string, Wire[]>, end: number, neighbour: number) {
    for (const [id, wires] of wiresOf) {
      const wanted = new Map(wires.map((w) => [w.signal, courses.get(w)?.at(neighbour) ?? 0]));
      const isOneSource = wiresOf === leaving && wanted.size === 1;
      if (shapes.get(id)?.ports || isOneSource) continue;
      const pins = spreadPins(boxes.get(id) as Rect, wanted);
      for (const wire of wires) courses.get(wire)?.splice(end, 1, pins.get(wire.signal) ?? 0);
    }
  }
  pin(leaving, 0, 1);
  pin(arriving, -1, -2);
  return courses;
}

/** Where each row begins and ends. */
function bands(rows: Rows, boxes: Map<string, Rect>, courses: Map<Wire, number[]>) {
  const heights = Array<number>(rows.lastRow + 1).fill(0);
  for (const [id, { row }] of rows.members)
    heights[row] = Math.max(heights[row] ?? 0, boxes.get(id)?.height ?? 0);
  const reaches = new Map<number, number>();
  for (const [wire, chain] of rows.chains) {
    const xs = courses.get(wire) ?? [];
    chain.slice(0, -1).forEach(({ row }, index) => {
      const reach = Math.abs((xs[index + 1] ?? 0) - (xs[index] ?? 0));
      reaches.set(row, Math.max(reaches.get(row) ?? 0, reach));
    });
  }

  function gapBelow(row: number): number {
    const reach = reaches.get(row);
    const isAtFrame = row === 0 || row === rows.lastRow - 1;
    if (isAtFrame && reach === undefined) return GAP.atFrame;
    const least = isAtFrame ? GAP.atPorts : GAP.betweenCards;
    if (!reach || reach < 1) return least;
    return Math.min(least + GAP.toBend + SLOPE * reach, GAP.most);
  }

  const tops = [0];
  for (let row = 0; row < rows.lastRow; row++)
    tops.push((tops[row] ?? 0) + (heights[row] ?? 0) + gapBelow(row));
  return { tops, bottoms: tops.map((top, row) => top + (heights[row] ?? 0)) };
}
