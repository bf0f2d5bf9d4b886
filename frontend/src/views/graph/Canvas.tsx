// The drawing with its camera: pan, zoom, keys and the minimap. Moving never re-renders it.
import { select } from "d3-selection";
import { zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { SceneEdge, SceneItem } from "../../results.gen";
import { opening, showing, step } from "./camera";
import { exportPicture } from "./exportPicture";
import { isGroup } from "./geometry";
import { placeLabels } from "./labels";
import { Arrowheads, Card, Edge, EMPHASES, type Emphasis, type Paint } from "./Shapes";
import type { Drawing } from "./useLayout";

interface Props {
  drawing: Drawing;
  /** The camera starts afresh when this changes. */
  subject: string;
  selected?: string;
  /** The selection is brought into view again when this changes. */
  picks: number;
  labels?: string[];
  paint: (item: SceneItem) => Paint;
  onSelect: (id: string) => void;
  onToggle: (id: string) => void;
}

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export function Canvas(props: Props) {
  const { drawing, subject, selected, picks, labels, paint, onSelect, onToggle } = props;
  const { scene, layout } = drawing;
  const svg = useRef<SVGSVGElement>(null);
  const world = useRef<SVGGElement>(null);
  const frame = useRef<SVGRectElement>(null);
  const before = useRef<{ subject?: string; drawing?: Drawing; toggled?: string }>({});
  const element = () => svg.current as SVGSVGElement;
  const size = () => element().getBoundingClientRect();
  const camera = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>()
        .scaleExtent([0.01, 3])
        .on("zoom", ({ transform }) => {
          world.current?.setAttribute("transform", transform);
          const [x, y] = transform.invert([0, 0]);
          const seen = {
            x,
            y,
            width: size().width / transform.k,
            height: size().height / transform.k,
          };
          for (const [name, value] of Object.entries(seen))
            frame.current?.setAttribute(name, String(value));
        }),
    [],
  );
  const view = () => select(element());
  const moveTo = ({ x, y, k }: { x: number; y: number; k: number }) =>
    camera.transform(view(), zoomIdentity.translate(x, y).scale(k));
  const show = (whole: boolean) => moveTo(opening(drawing, size(), whole));
  const toggle = (id: string) => {
    before.current.toggled = id;
    onToggle(id);
  };

  useLayoutEffect(() => void view().call(camera).on("dblclick.zoom", null), []);
  useLayoutEffect(() => {
    const { toggled = "", drawing: old } = before.current;
    const [was, now] = [old?.layout.boxes.get(toggled), layout.boxes.get(toggled)];
    if (before.current.subject !== subject) show(false);
    // A group that opens or closes stays where it was on the screen.
    else if (was && now)
      camera.translateBy(view(), was.x + was.width / 2 - now.x - now.width / 2, was.y - now.y);
    before.current = { subject, drawing };
  }, [drawing]);
  const target = layout.boxes.get(selected ?? "");
  useLayoutEffect(() => {
    if (target) moveTo(showing(target, size(), zoomTransform(element())));
  }, [selected, !!target, picks, subject]);

  const itemAt = (event: Event) => {
    const id = (event.target as Element).closest(".item")?.getAttribute("data-id");
    return scene.items.find((item) => item.id === id);
  };
  const onClick = (event: MouseEvent) => {
    const item = itemAt(event);
    if (event.detail > 1) return;
    if (item && (event.target as Element).closest(".toggle")) toggle(item.id);
    else onSelect(item?.id ?? "");
  };
  const onDblClick = (event: MouseEvent) => {
    const item = itemAt(event);
    if (item && isGroup(item) && !(event.target as Element).closest(".toggle")) toggle(item.id);
  };
  const keys: Record<string, () => void> = {
    "+": () => camera.scaleBy(view(), 1.25),
    "=": () => camera.scaleBy(view(), 1.25),
    "-": () => camera.scaleBy(view(), 0.8),
    f: () => show(true),
    Escape: () => onSelect(""),
    Enter: () =>
      scene.items.some((item) => item.id === selected && isGroup(item)) && toggle(selected ?? ""),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const direction = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || !(direction || keys[event.key])) return;
    event.preventDefault();
    const stride = -80 / zoomTransform(element()).k;
    if (!direction) keys[event.key]?.();
    else if (event.shiftKey)
      camera.translateBy(view(), direction[0] * stride, direction[1] * stride);
    else onSelect(step(drawing, selected, direction));
  };
  const onMinimap = (event: PointerEvent) => {
    const matrix = (event.currentTarget as SVGSVGElement).getScreenCTM();
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(matrix?.inverse());
    if (event.buttons) camera.translateTo(view(), point.x, point.y);
  };

  const paints = new Map(scene.items.map((item) => [item.id, paint(item)]));
  const cards = (open: boolean) =>
    scene.items.map((item) => {
      const box = layout.boxes.get(item.id);
      return (
        box &&
        item.open === open && (
          <Card
            key={item.id}
            item={item}
            box={box}
            paint={paints.get(item.id) as Paint}
            selected={item.id === selected}
          />
        )
      );
    });
  const placed = useMemo(() => placeLabels(drawing, labels), [drawing, labels]);
  function emphasisOf({ source, target }: SceneEdge): Emphasis {
    if (paints.get(source)?.dimmed || paints.get(target)?.dimmed) return "dimmed";
    return source === selected || target === selected ? "near" : "plain";
  }
  const edges = (emphasis: Emphasis) =>
    scene.edges.map(
      (edge, index) =>
        emphasisOf(edge) === emphasis && (
          <Edge
            {...{ edge, emphasis }}
            path={layout.paths[index] ?? []}
            labels={placed[index] ?? []}
          />
        ),
    );
  return (
    <div class="canvas">
      <svg
        ref={svg}
        class="drawing"
        tabindex={0}
        data-home
        role="application"
        aria-label="Graph. Arrows select, Enter opens a group, Shift and arrows pan, plus and minus zoom, F fits."
        {...{ onClick, onDblClick, onKeyDown }}
      >
        <Arrowheads />
        <g ref={world} class="world">
          {cards(true)}
          {EMPHASES.map(edges)}
          {cards(false)}
        </g>
      </svg>
      <div class="segments camera" role="group" aria-label="Camera">
        <button aria-label="Zoom in" onClick={keys["+"]}>
          +
        </button>
        <button aria-label="Zoom out" onClick={keys["-"]}>
          −
        </button>
        <button onClick={keys.f}>Fit</button>
        <button title="Export as SVG" onClick={() => exportPicture(element(), "svg")}>
          SVG
        </button>
        <button title="Export as PNG" onClick={() => exportPicture(element(), "png")}>
          PNG
        </button>
      </div>
      <svg
        class="minimap"
        aria-hidden="true"
        viewBox={`-40 -40 ${layout.width + 80} ${layout.height + 80}`}
        preserveAspectRatio={
          layout.height > 4 * layout.width || layout.width > 6 * layout.height ? "none" : undefined
        }
        onPointerDown={onMinimap}
        onPointerMove={onMinimap}
      >
        {scene.items.map(
          (item) =>
            !item.open && <rect class={paints.get(item.id)?.tone} {...layout.boxes.get(item.id)} />,
        )}
        <rect ref={frame} class="frame" />
      </svg>
    </div>
  );
}
