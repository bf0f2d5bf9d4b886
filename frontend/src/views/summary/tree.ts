// A summary's flat rows as a tree, with a branch for each container and each run of equal blocks.
import type { Summary, SummaryGroup, SummaryRepeat, SummaryRow } from "../../results.gen";

export interface Branch {
  /** For the address. */
  id: string;
  label: string;
  row: SummaryRow;
  /** Of a run of equal blocks, how many there are. */
  times?: number;
  startsOpen: boolean;
  children: Branch[];
}

export interface Line extends Branch {
  depth: number;
  isOpen: boolean;
}

const placeOf = (row: number, depth: number) => `${row} ${depth}`;

function groupsByPlace(groups: SummaryGroup[]): Map<string, SummaryGroup> {
  const found = new Map<string, SummaryGroup>();
  let ends: number[] = [];
  for (const group of groups) {
    ends = ends.filter((end) => end > group.first_row);
    found.set(placeOf(group.first_row, ends.length), group);
    ends.push(group.first_row + group.row_count);
  }
  return found;
}

const within = (name: string, parent: string) =>
  parent && name.startsWith(`${parent}/`) ? name.slice(parent.length + 1) : name;

export function treeOf({ layers, groups, repeats }: Summary): Branch[] {
  const groupAt = groupsByPlace(groups);
  const repeatAt = new Map(repeats.map((run) => [placeOf(run.first_row, run.depth), run]));

  function layerAt(index: number, depth: number, parent: string): [Branch, number] {
    const group = groupAt.get(placeOf(index, depth));
    const row = group?.total ?? (layers[index] as SummaryRow);
    const end = index + (group?.row_count ?? 1);
    const children = group ? branches(index, end, depth + 1, row.name) : [];
    const label = row.name === parent ? "(its own ops)" : within(row.name, parent);
    return [{ id: row.name, label, row, startsOpen: true, children }, end];
  }

  function runAt(run: SummaryRepeat, parent: string): [Branch, number] {
    const end = run.first_row + run.members.length * run.rows_per_member;
    const children: Branch[] = [];
    for (let index = run.first_row; index < end;) {
      const startsOpen = index < run.first_row + run.rows_per_member;
      const [child, next] = layerAt(index, run.depth, parent);
      children.push({ ...child, startsOpen });
      index = next;
    }
    const rows = children.map((child) => child.row);
    const perBlock = rows.length / run.members.length;
    const row = {
      ...(rows[0] as SummaryRow),
      kind: perBlock === 1 ? (rows[0]?.kind ?? "") : `${perBlock} layers each`,
      output_shapes: rows.at(-1)?.output_shapes ?? [],
      parameters: rows.reduce((sum, each) => sum + each.parameters, 0),
      flops: rows.reduce((sum, each) => sum + each.flops, 0),
      complete: rows.every((each) => each.complete),
    };
    const label = `${children[0]?.label} … ${children.at(-1)?.label}`;
    const times = run.members.length;
    return [{ id: `${row.name}§repeat`, label, row, times, startsOpen: false, children }, end];
  }

  function branches(start: number, end: number, depth: number, parent: string): Branch[] {
    const found: Branch[] = [];
    for (let index = start; index < end;) {
      const run = repeatAt.get(placeOf(index, depth));
      const [branch, next] = run ? runAt(run, parent) : layerAt(index, depth, parent);
      found.push(branch);
      index = next;
    }
    return found;
  }

  return branches(0, layers.length, 0, "");
}

/** `toggled` names the branches that are not as they start. */
export function linesOf(tree: Branch[], toggled: Set<string>, depth = 0): Line[] {
  return tree.flatMap((branch) => {
    const isOpen = branch.startsOpen !== toggled.has(branch.id);
    const inner = isOpen ? linesOf(branch.children, toggled, depth + 1) : [];
    return [{ ...branch, depth, isOpen }, ...inner];
  });
}
