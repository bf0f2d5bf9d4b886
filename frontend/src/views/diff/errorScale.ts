// Errors span many powers of ten, so they are plotted by their logarithm.
const FLOOR = 1e-8;
const CEILING = 1e3;

/** Inf arrives as a string. */
export const bounded = (error: number | string) =>
  Math.min(Math.max(Number(error) || 0, FLOOR), CEILING);

/** The powers of ten that enclose the errors, at least two apart. */
export function decades(errors: (number | string)[]): number[] {
  const powers = errors.map((error) => Math.log10(bounded(error)));
  const high = Math.ceil(powers.reduce((a, b) => Math.max(a, b), Math.log10(FLOOR) + 2));
  const low = Math.floor(powers.reduce((a, b) => Math.min(a, b), high - 2));
  return Array.from({ length: high - low + 1 }, (_, index) => low + index);
}

export function percent(error: number | string): string {
  const share = Number(error) * 100;
  if (!Number.isFinite(share)) return "∞";
  if (share !== 0 && share < 0.001) return `${share.toExponential(0)}%`;
  return `${share >= 100 ? Math.round(share) : Number(share.toPrecision(2))}%`;
}
