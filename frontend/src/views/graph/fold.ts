import type { Route } from "../../host/route";

/**
 * The address's `fold`: "0", "1" unless the graph is very large, or "all".
 *
 * Folding changes which groups there are and which start open, so whatever sets `toggled` or
 * `root` sets this too. A link with those alone means the unfolded graph.
 */
export const foldOf = ({ fold, toggled, root }: Route) => fold ?? (toggled || root ? "0" : "1");
