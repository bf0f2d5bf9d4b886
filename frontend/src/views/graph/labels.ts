// The texts on edges: a tensor's shape below its source, and an operand's number at its arrow.
import { shorten } from "../../parts/format";
import type { Point, Rect } from "./geometry";
import { signalOf } from "./layout/wiring";
import type { Drawing } from "./useLayout";

export interface Label extends Point {
  text: string;
  role: "shape" | "operand";
}

const [CHARACTER, HEIGHT, GAP, BAND] = [6.05, 10, 5, 64];
const MOST_IN_AN_OPERAND = 24;

const overlap = (a: Rect, b: Rect) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** A text is never put across another, a card, or the end of an edge. */
class Room {
  private bands = new Map<number, Rect[]>();

  private bandsOf({ y, height }: Rect): Rect[][] {
    const found = [];
    for (let band = Math.floor(y / BAND); band * BAND <= y + height; band++) {
      if (!this.bands.has(band)) this.bands.set(band, []);
      found.push(this.bands.get(band) ?? []);
    }
    return found;
  }

  take(area: Rect) {
    for (const band of this.bandsOf(area)) band.push(area);
  }

  /** On one side of the point or else the other; undefined if neither is free. */
  place(text: string, { x, y }: Point, prefersLeft: boolean): Point | undefined {
    const width = text.length * CHARACTER;
    const areaAt = (left: number) => ({
      x: left - 2,
      y: y - HEIGHT,
      width: width + 4,
      height: HEIGHT,
    });
    const isFree = (area: Rect) =>
      !this.bandsOf(area).some((band) => band.some((a) => overlap(a, area)));
    const sides = [x + GAP, x - GAP - width];
    const left = (prefersLeft ? sides.reverse() : sides).find((side) => isFree(areaAt(side)));
    if (left === undefined) return undefined;
    this.take(areaAt(left));
    return { x: left, y };
  }
}

/** The baseline of a text beside one end of a path, and how the path bends away from there. */
function endOf(path: Point[]): { at: Point; bend: number } {
  const [end = { x: 0, y: 0 }, far = end] = [path[0], path.at(-1)];
  const away = path.find((point) => point.x !== end.x);
  const isNear = away && Math.abs(away.y - end.y) < 130;
  return {
    at: { x: end.x, y: end.y + (far.y > end.y ? 12 : -5) },
    bend: isNear ? away.x - end.x : 0,
  };
}

export function placeLabels({ scene, layout }: Drawing, shapes: string[] = []): Label[][] {
  const room = new Room();
  const labels = scene.edges.map((): Label[] => []);
  const starts = layout.paths.map(endOf);
  const ends = layout.paths.map((path) => endOf(path.toReversed()));
  for (const { at } of [...starts, ...ends])
    room.take({ x: at.x - 1, y: at.y - HEIGHT, width: 2, height: HEIGHT });
  for (const { id, open } of scene.items) if (!open) room.take(layout.boxes.get(id) as Rect);

  function add(index: number, role: Label["role"], text: string, at: Point, bend: number) {
    const place = text && room.place(text, at, bend > 12);
    if (place) labels[index]?.push({ ...place, text, role });
    return !!place;
  }

  ends.forEach(({ at, bend }, index) => {
    const operand = shorten(scene.edges[index]?.operand ?? "", MOST_IN_AN_OPERAND);
    add(index, "operand", operand, at, bend);
  });
  // Edges that fan out with one tensor share one label, on the side where they leave most room.
  const bends = new Map<string, number>();
  const signals = scene.edges.map(signalOf);
  signals.forEach((signal, i) =>
    bends.set(signal, (bends.get(signal) ?? 0) + (starts[i]?.bend ?? 0)),
  );
  starts.forEach(({ at }, index) => {
    const signal = signals[index] ?? "";
    const bend = bends.get(signal);
    if (bend !== undefined && add(index, "shape", shapes[index] ?? "", at, bend))
      bends.delete(signal);
  });
  return labels;
}
