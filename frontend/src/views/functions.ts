import type { OpCounts } from "../results.gen";

/** The graph's own, and then those of its StableHLO programs. */
export const functionsOf = (counts?: OpCounts | null): string[] =>
  counts ? [...counts.functions, ...counts.stablehlo_functions] : [];
