import type { Rect } from "./geometry";
import type { Drawing } from "./useLayout";

const MARGIN = 28;
const READABLE = 0.8;

/** The whole drawing if that can be read or is asked for; otherwise its first layer at full size. */
export function opening(
  { scene, layout }: Drawing,
  view: { width: number; height: number },
  whole: boolean,
) {
  const fit = Math.min(
    (view.width - 2 * MARGIN) / layout.width,
    (view.height - 2 * MARGIN) / layout.height,
    1.1,
  );
  const start = layout.boxes.get(scene.start ?? "");
  if (whole || fit >= READABLE || !start) {
    const k = Math.max(fit, 0.01);
    return { k, x: (view.width - layout.width * k) / 2, y: (view.height - layout.height * k) / 2 };
  }
  const middle = layout.width < view.width ? layout.width / 2 : start.x + start.width / 2;
  const lowest = Math.min(MARGIN, view.height - MARGIN - layout.height);
  const top = start.y < view.height * 0.65 ? MARGIN : Math.max(view.height * 0.3 - start.y, lowest);
  return { k: 1, x: view.width / 2 - middle, y: top };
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
