import type { Rect } from "./geometry";
import type { Drawing } from "./useLayout";

type View = { width: number; height: number };
interface Transform {
  k: number;
  x: number;
  y: number;
}

// The top one leaves the breadcrumbs and the camera's buttons free.
const [MARGIN, TOP] = [28, 44];
const [READABLE, LEGIBLE] = [0.8, 0.6];

const middleOf = (box: Rect) => box.x + box.width / 2;

/** The whole drawing if that can be read or is asked for; otherwise its top, or a first change. */
export function opening({ scene, layout }: Drawing, view: View, whole: boolean): Transform {
  const fitsAcross = (view.width - 2 * MARGIN) / layout.width;
  const fit = Math.min(fitsAcross, (view.height - TOP - MARGIN) / layout.height, 1.1);
  if (whole || fit >= READABLE) {
    const k = Math.max(fit, 0.01);
    const spare = view.height - TOP - MARGIN - layout.height * k;
    return { k, x: (view.width - layout.width * k) / 2, y: TOP + spare / 2 };
  }
  const start = layout.boxes.get(scene.start ?? "");
  const isChange = scene.items.some((item) => item.id === scene.start && item.status);
  const k = fitsAcross >= READABLE ? Math.min(fitsAcross, 1) : 1;
  if (start && isChange)
    return {
      k,
      x: view.width / 2 - middleOf(start) * k,
      y: Math.min(TOP, view.height / 3 - start.y * k),
    };
  return { k, x: view.width / 2 - middleOfTop({ scene, layout }, view, k) * k, y: TOP };
}

/** Of all that the first screen is high enough for, if that fits; otherwise of the main input. */
function middleOfTop({ scene, layout }: Drawing, view: View, k: number): number {
  const closed = scene.items.filter((item) => !item.open && item.kind !== "side");
  const boxOf = (item: { id: string }) => layout.boxes.get(item.id) as Rect;
  const seen = scene.items.map(boxOf).filter((box) => box.y * k < view.height);
  const left = Math.min(...seen.map((box) => box.x));
  const right = Math.max(...seen.map((box) => box.x + box.width));
  if ((right - left) * k <= view.width - MARGIN) return (left + right) / 2;
  const inputs = closed.filter((item) => item.kind === "input").map(boxOf);
  const top = Math.min(...closed.map((item) => boxOf(item).y));
  const firsts = inputs.length ? inputs : closed.map(boxOf).filter((box) => box.y === top);
  const start = layout.boxes.get(scene.start ?? "");
  const aim = start ? middleOf(start) : layout.width / 2;
  const nearest = firsts.map(middleOf).sort((a, b) => Math.abs(a - aim) - Math.abs(b - aim));
  return nearest[0] ?? aim;
}

/** A camera in which the box can be read; the present one if that will do. */
export function showing(box: Rect, view: View, now: Transform): Transform {
  const [left, top] = [now.x + box.x * now.k, now.y + box.y * now.k];
  // Of a large open group, the title is enough.
  const width = box.width * now.k < view.width - 2 * MARGIN ? box.width : 200;
  const height = box.height * now.k < view.height - TOP - MARGIN ? box.height : 100;
  const isAcross = left >= 0 && left + width * now.k <= view.width;
  const isWithin = isAcross && top >= TOP / 2 && top + height * now.k <= view.height - MARGIN / 2;
  if (isWithin && now.k >= LEGIBLE) return now;
  const k = now.k < LEGIBLE ? 1 : now.k;
  const [across, down] = [(view.width - box.width * k) / 2, (view.height - box.height * k) / 2];
  return { k, x: Math.max(across, MARGIN) - box.x * k, y: Math.max(down, TOP) - box.y * k };
}

/** The card that an arrow key leads to: the nearest in that direction. */
export function step(
  { scene, layout }: Drawing,
  from: string | undefined,
  [dx, dy]: [number, number],
): string {
  const anchor = (box: Rect) => ({ x: box.x + box.width / 2, y: box.y });
  const origin = layout.boxes.get(from ?? "");
  if (!origin || !from) return scene.start ?? scene.items[0]?.id ?? "";
  let best = { id: from, distance: Infinity };
  for (const [id, box] of layout.boxes) {
    const [x, y] = [anchor(box).x - anchor(origin).x, anchor(box).y - anchor(origin).y];
    const [along, across] = [x * dx + y * dy, Math.abs(x * dy + y * dx)];
    const distance = along + across * (dx ? 4 : 0.6);
    if (along > 15 && distance < best.distance) best = { id, distance };
  }
  return best.id;
}
