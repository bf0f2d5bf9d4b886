import type { Diff, LayerPair } from "../../results.gen";

export type Status = "same" | "retrained" | "changed" | "added" | "removed";

export interface Line extends LayerPair {
  status: Status;
  details: string[];
  /** What to open in the drawing of the changes. */
  node?: string;
}

/** Neighbours of one status, of which a long run shows only its ends. */
export interface Run {
  first: number;
  lines: Line[];
}

type Changes = Pick<Diff, "changed_layers" | "weights">;

export function lines(rows: LayerPair[], { changed_layers, weights }: Changes): Line[] {
  const key = (name: string | undefined, isGone: boolean) => `${isGone} ${name}`;
  const changes = new Map(changed_layers.map((c) => [key(c.name, c.status === "removed"), c]));
  const retrained = new Set(weights.filter((w) => w.status === "changed").map((w) => w.layer));
  return rows.map((row) => {
    const change = changes.get(key((row.new ?? row.old)?.name, !row.new));
    let status: Status = "same";
    if (!row.new) status = "removed";
    else if (!row.old) status = "added";
    else if (change) status = "changed";
    else if (retrained.has(row.new.name)) status = "retrained";
    return { ...row, status, details: change?.details ?? [], node: change?.node };
  });
}

/** Layers without weights lie between retrained ones, so those two count as one status here. */
export function runs(all: Line[]): Run[] {
  const kind = ({ status }: Line) => (status === "retrained" ? "same" : status);
  const found: Run[] = [];
  all.forEach((line, index) => {
    const last = found.at(-1);
    if (last?.lines[0] && kind(last.lines[0]) === kind(line)) last.lines.push(line);
    else found.push({ first: index, lines: [line] });
  });
  return found;
}
