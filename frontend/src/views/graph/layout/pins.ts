// Where wires meet the border of a closed card.
import type { Rect } from "../geometry";

// Room for the number of an operand between two arrows.
const SPACING = 22;
const REACH = 0.36;

/** Each pin is as near to where its wire goes as the card and the other pins allow. */
export function spreadPins<Key>(card: Rect, wanted: Map<Key, number>): Map<Key, number> {
  const middle = card.x + card.width / 2;
  const [left, right] = [middle - REACH * card.width, middle + REACH * card.width];
  const spacing = Math.min(SPACING, (right - left) / Math.max(wanted.size - 1, 1));
  const sorted = [...wanted].sort(([, a], [, b]) => a - b);
  const pins = new Map<Key, number>();
  let free = left;
  sorted.forEach(([key, x], index) => {
    const last = right - (sorted.length - 1 - index) * spacing;
    const pin = Math.min(Math.max(x, free), last);
    pins.set(key, pin);
    free = pin + spacing;
  });
  return pins;
}
