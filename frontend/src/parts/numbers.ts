// The values of tensors as text. NaN, Inf and complex numbers arrive as strings.

/** To four digits, but a whole digit is never turned into a zero. */
export function decimal(value: unknown): string {
  if (typeof value !== "number") return String(value ?? "");
  const size = Math.abs(value);
  // Padded with zeros, it would look exact.
  if (size > Number.MAX_SAFE_INTEGER) return value.toExponential(3);
  return String(size >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

/** A float32 that was widened to a double has digits that say nothing: 0.10000000149011612. */
function withoutWidening(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return value;
}

/** One element of a tensor, with every digit that it has. */
export function exact(value: unknown, dtype: string | null): string {
  if (typeof value === "string")
    return dtype === "string" || dtype === null ? JSON.stringify(value) : value;
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "number" && dtype === "float32") return String(withoutWidening(value));
  return String(value ?? "");
}

/** Ends in an ellipsis if the tensor has more than these. */
export function exactList(values: unknown[], dtype: string | null, total = values.length): string {
  const texts = values.map((value) => exact(value, dtype));
  return [...texts, ...(total > values.length ? ["…"] : [])].join(", ");
}

export const elementCount = (shape: number[]) => shape.reduce((all, size) => all * size, 1);
