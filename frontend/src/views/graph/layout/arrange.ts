// Lays out each open group by itself, innermost first; a group is then one member of its parent,
// with a port on its frame for each wire that goes in or out.
import type { Scene, SceneItem } from "../../../results.gen";
import { HEADER, type Layout, type Point, sizeOf, titleWidth, TOGGLE } from "../geometry";
import { type Contents, contentsOf, type Shape } from "./group";
import { type Level, type Wire, wiring } from "./wiring";

const PADDING = 14;
const [BESIDE, BETWEEN_SIDES] = [130, 12];

const isAside = (item: SceneItem) => item.kind === "side" && !item.open;

export function arrange(scene: Scene): Layout {
  const { levels, courses } = wiring({ ...scene, items: scene.items.filter((i) => !isAside(i)) });
  const inner = new Map<string, { contents: Contents; inset: number }>();

  function measure(group: string): Contents {
    const level = levels.get(group) as Level;
    return contentsOf(level, new Map(level.members.map((item) => [item.id, shapeOf(item)])));
  }

  function shapeOf(item: SceneItem): Shape {
    if (!item.open) return { ...sizeOf(item), axis: sizeOf(item).width / 2 };
    const contents = measure(item.id);
    const { shape, inset } = framed(item, contents);
    inner.set(item.id, { contents, inset });
    return shape;
  }

  const whole = measure(scene.root);
  const layout: Layout = { width: whole.width, height: whole.height, boxes: new Map(), paths: [] };
  const paths = new Map<Wire, Point[]>();
  function place(contents: Contents, left: number, top: number) {
    const moved = <T extends Point>(at: T) => ({ ...at, x: at.x + left, y: at.y + top });
    for (const [wire, points] of contents.paths) paths.set(wire, points.map(moved));
    for (const [id, box] of contents.boxes) {
      layout.boxes.set(id, moved(box));
      const group = inner.get(id);
      if (group) place(group.contents, left + box.x + group.inset, top + box.y + HEADER);
    }
  }
  place(whole, 0, 0);

  layout.paths = courses.map(({ wires, isUpwards }) => {
    const points = corners(wires.flatMap((wire) => paths.get(wire) ?? []));
    return isUpwards ? points.reverse() : points;
  });
  putAside(scene.items.filter(isAside), layout);
  return layout;
}

/** The frame is wide enough that no wire crosses its title or its toggle. */
function framed(item: SceneItem, contents: Contents): { shape: Shape; inset: number } {
  const entries: number[] = [];
  const ports = new Map<string, number>();
  for (const [{ from, to, signal }, points] of contents.paths) {
    if (from === null) entries.push(points[0]?.x ?? 0);
    if (from === null || to === null) ports.set(signal, points.at(from === null ? 0 : -1)?.x ?? 0);
  }
  const title = titleWidth(item);
  const spare = (title + TOGGLE - contents.width) / 2;
  const inset = Math.max(PADDING, spare, title - Math.min(...entries));
  const right = Math.max(contents.width + Math.max(PADDING, spare), Math.max(...entries) + TOGGLE);
  const crossings = [...ports.values()].sort((a, b) => a - b);
  const axis = crossings[Math.floor((crossings.length - 1) / 2)] ?? contents.width / 2;
  const shape = {
    width: inset + right,
    height: HEADER + contents.height,
    axis: inset + axis,
    ports: new Map([...ports].map(([signal, x]) => [signal, inset + x])),
  };
  return { shape, inset };
}

/** Without the points that lie within a straight run. */
function corners(points: Point[]): Point[] {
  const isLevelWith = (point: Point, other?: Point) => other && Math.abs(other.x - point.x) < 0.01;
  return points.filter(
    (p, at) => !isLevelWith(p, points[at - 1]) || !isLevelWith(p, points[at + 1]),
  );
}

/** The closed sides of a training graph have no edges. They stand in a column beside its top. */
function putAside(sides: SceneItem[], layout: Layout) {
  if (!sides.length) return;
  const width = Math.max(...sides.map((side) => sizeOf(side).width));
  const height = sides.reduce((sum, side) => sum + sizeOf(side).height + BETWEEN_SIDES, PADDING);
  let taken = 0;
  for (const box of layout.boxes.values())
    if (box.y < height) taken = Math.max(taken, box.x + box.width);
  for (const path of layout.paths)
    path.forEach((point, at) => {
      if (Math.min(point.y, path[at - 1]?.y ?? Infinity, path[at + 1]?.y ?? Infinity) < height)
        taken = Math.max(taken, point.x);
    });
  let y = PADDING;
  for (const side of sides) {
    layout.boxes.set(side.id, { x: taken + BESIDE, y, width, height: sizeOf(side).height });
    y += sizeOf(side).height + BETWEEN_SIDES;
  }
  layout.width = Math.max(layout.width, taken + BESIDE + width);
  layout.height = Math.max(layout.height, height);
}
