// The cards and edges of a drawing, as SVG.
import type { SceneEdge, SceneItem } from "../../results.gen";
import {
  CHARACTER,
  HEADER,
  isGroup,
  isStack,
  LINE,
  linesOf,
  type Point,
  type Rect,
  STACK,
  timesOf,
  titleStart,
} from "./geometry";
import type { Label } from "./labels";

export interface Paint {
  /** A class that sets the card's hue. */
  tone: string;
  strength?: number;
  note?: string;
  dimmed?: boolean;
  /** Why the shapes of its inputs do not fit. */
  conflict?: string;
}

const ROUND = ["input", "output", "argument", "result"];

export function Card(props: { item: SceneItem; box: Rect; paint: Paint; selected: boolean }) {
  const { item, box, paint, selected } = props;
  const [title, ...lines] = linesOf(item);
  const behind = isStack(item) ? [STACK, STACK / 2] : [];
  const [width, height] = [box.width - (behind[0] ?? 0), box.height - (behind[0] ?? 0)];
  const radius = ROUND.includes(item.kind) ? 12 : 5;
  const classes = [
    "item",
    item.kind,
    paint.tone,
    item.open && "open",
    selected && "selected",
    paint.dimmed && "dimmed",
    paint.conflict && "conflict",
  ];
  const header = item.open || lines.length ? HEADER : height;
  return (
    <g
      class={classes.filter(Boolean).join(" ")}
      data-id={item.id}
      transform={`translate(${box.x} ${box.y})`}
    >
      <title>{paint.conflict ? `${item.id}\n${paint.conflict}` : item.id}</title>
      {behind.map((offset) => (
        <rect class="behind" x={offset} y={offset} width={width} height={height} rx={radius} />
      ))}
      <rect class="body" width={width} height={height} rx={radius} />
      <rect
        class="head"
        width={width}
        height={header}
        rx={radius}
        style={paint.strength === undefined ? undefined : { fillOpacity: paint.strength }}
      />
      <rect class="outline" width={width} height={height} rx={radius} />
      {timesOf(item) && (
        <g class="times">
          <rect x={4} y={3} width={titleStart(item) - 10} height={HEADER - 6} rx={4} />
          <text x={9} y={15.5}>
            {timesOf(item)}
          </text>
        </g>
      )}
      <text class="title" x={titleStart(item)} y={15.5}>
        {title}
      </text>
      {lines.map((line, index) => (
        <text
          class={index < lines.length - item.weights.length ? "line" : "line weight"}
          x={10}
          y={HEADER + 14 + index * LINE}
        >
          {line}
        </text>
      ))}
      {isGroup(item) && (
        <g class="toggle" transform={`translate(${width - 24} 0)`}>
          <rect width={24} height={HEADER} />
          <path d={item.open ? "M8 11h9" : "M8 11h9M12.5 6.5v9"} />
        </g>
      )}
      {paint.note && (
        <text class="line note" x={box.width + CHARACTER} y={15.5}>
          {paint.note}
        </text>
      )}
    </g>
  );
}

/** Upright at each point, and within the rectangle that two points span. */
function curve(points: Point[]): string {
  const spelled = (x: number, y: number) => `${+x.toFixed(1)} ${+y.toFixed(1)}`;
  const pieces = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    if (!before) return `M${spelled(x, y)}`;
    if (Math.abs(before.x - x) < 0.1) return `L${spelled(x, y)}`;
    const middle = (before.y + y) / 2;
    return `C${spelled(before.x, middle)} ${spelled(x, middle)} ${spelled(x, y)}`;
  });
  return pieces.join("");
}

/** Edges may share a stretch, so they are drawn in this order. */
export const EMPHASES = ["dimmed", "plain", "near"] as const;
export type Emphasis = (typeof EMPHASES)[number];

export const Arrowheads = () => (
  <defs>
    {EMPHASES.map((emphasis) => (
      <marker
        id={`arrow-${emphasis}`}
        viewBox="0 0 8 8"
        refX="7"
        refY="4"
        markerUnits="userSpaceOnUse"
        markerWidth="8"
        markerHeight="8"
        orient="auto"
      >
        <path d="M0 0.5L8 4L0 7.5z" />
      </marker>
    ))}
  </defs>
);

export function Edge(props: {
  edge: SceneEdge;
  path: Point[];
  labels: Label[];
  emphasis: Emphasis;
}) {
  const { edge, path, labels, emphasis } = props;
  const classes = ["edge", emphasis, edge.control && "control", edge.back && "back"];
  return (
    <g class={classes.filter(Boolean).join(" ")} data-from={edge.source} data-to={edge.target}>
      <path d={curve(path)} marker-end={`url(#arrow-${emphasis})`} />
      {labels.map(({ role, x, y, text }) => (
        <text class={role} x={x} y={y}>
          {text}
        </text>
      ))}
    </g>
  );
}
