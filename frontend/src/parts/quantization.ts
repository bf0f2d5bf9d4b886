import type { Quantization } from "../results.gen";
import { count } from "./format";
import { decimal } from "./numbers";

function span(values: number[]): string {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return low === high ? decimal(low) : `${decimal(low)} to ${decimal(high)}`;
}

export function quantizationText(found?: Quantization | null): string {
  if (!found) return "";
  const { scale, zero_point, axis, block_size } = found;
  if (block_size != null) return `a scale for each block of ${block_size}`;
  if (!scale.length) return "a scheme of its own";
  if (axis === null) return `scale ${span(scale)}, zero point ${span(zero_point)}`;
  return `${count(scale.length)} scales, ${span(scale)}, zero point ${span(zero_point)}`;
}
