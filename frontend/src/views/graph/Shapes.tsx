// The cards and edges of a drawing, as SVG.
import type { SceneEdge, SceneItem } from "../../results.gen";
import { CHARACTER, HEADER, isGroup, type Layout, LINE, linesOf, type Rect } from "./geometry";
import type { Label } from "./labels";

export interface Paint {
  /** A class that sets the card's hue. */
  tone: string;
  strength?: number;
  note?: string;
  dimmed?: boolean;
}

export function Card({
  item,
  box,
  paint,
  selected,
}: {
  item: SceneItem;
  box: Rect;
  paint: Paint;
  selected: boolean;
}) {
  const [title, ...lines] = linesOf(item);
  const { width, height } = box;
  const radius = item.kind === "input" || item.kind === "output" ? 12 : 5;
  const classes = [
    "item",
    item.kind,
    paint.tone,
    item.open && "open",
    selected && "selected",
    paint.dimmed && "dimmed",
  ];
  const header = item.open || lines.length ? HEADER : height;
  return (
    <g
      class={classes.filter(Boolean).join(" ")}
      data-id={item.id}
      transform={`translate(${box.x} ${box.y})`}
    >
      <title>{item.id}</title>
      <rect class="body" width={width} height={height} rx={radius} />
      <rect
        class="head"
        width={width}
        height={header}
        rx={radius}
        style={paint.strength === undefined ? undefined : { fillOpacity: paint.strength }}
      />
      <rect class="outline" width={width} height={height} rx={radius} />
      <text class="title" x={10} y={15.5}>
        {title}
      </text>
      {!item.open &&
        lines.map((line, index) => (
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
        <text class="line note" x={width + CHARACTER} y={15.5}>
          {paint.note}
        </text>
      )}
    </g>
  );
}

/** A curve that starts and ends on the points, and rounds off those between. */
function curve(points: Layout["paths"][number]): string {
  const at = (index: number) => points[Math.min(index, points.length - 1)] ?? { x: 0, y: 0 };
  const pieces = points.slice(1, -1).map((point, index) => {
    const next = at(index + 2);
    const end =
      index === points.length - 3 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${at(0).x} ${at(0).y}${pieces.join("") || `L${at(1).x} ${at(1).y}`}`;
}

export function Edge(props: {
  edge: SceneEdge;
  points: Layout["paths"][number];
  label?: Label;
  dimmed: boolean;
}) {
  return (
    <g class={`edge ${props.edge.control ? "control" : ""} ${props.dimmed ? "dimmed" : ""}`}>
      <path d={curve(props.points)} marker-end="url(#arrow)" />
      {props.label && (
        <text x={props.label.x} y={props.label.y}>
          {props.label.text}
        </text>
      )}
    </g>
  );
}
