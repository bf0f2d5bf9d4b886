import { hierarchy, treemap } from "d3-hierarchy";
import { go, type Route } from "../../host/route";
import { bytes, count } from "../../parts/format";
import { Card } from "../../parts/states";
import type { Weight } from "../../results.gen";

interface Tile {
  name: string;
  bytes: number;
  role?: string;
  key?: string;
  children?: Tile[];
}

const MOST_TILES = 200;
const [WIDTH, HEIGHT] = [1000, 200];

/** The table below holds the same, for keyboards and screen readers. */
export function Treemap({ tensors, route }: { tensors: Weight[]; route: Route }) {
  const sorted = tensors.filter((tensor) => tensor.bytes).sort((a, b) => b.bytes - a.bytes);
  if (sorted.length < 2) return null;
  const rest = sorted.slice(MOST_TILES);
  const others = {
    name: `${count(rest.length)} more`,
    bytes: rest.reduce((sum, tensor) => sum + tensor.bytes, 0),
  };
  const root = hierarchy<Tile>({
    name: "",
    bytes: 0,
    children: [...sorted.slice(0, MOST_TILES), ...(rest.length ? [others] : [])],
  });
  const tiles = treemap<Tile>()
    .size([WIDTH, HEIGHT])(root.sum((tile) => tile.bytes))
    .leaves();
  const percent = (size: number, of: number) => `${(100 * size) / of}%`;
  const legend = [...new Set(sorted.map(({ role }) => role))].map((role) => (
    <span class={`legend role-${role}`}>{role}</span>
  ));
  return (
    <Card title="Where the bytes are" aside={legend}>
      <div class="treemap" role="img" aria-label="Tensors by size">
        {tiles.map(({ data, x0, x1, y0, y1 }) => (
          <div
            class={`role-${data.role}`}
            title={`${data.name}: ${bytes(data.bytes)}`}
            style={{
              left: percent(x0, WIDTH),
              top: percent(y0, HEIGHT),
              width: percent(x1 - x0, WIDTH),
              height: percent(y1 - y0, HEIGHT),
            }}
            onClick={() => go({ ...route, tensor: data.key, index: "" })}
          >
            {x1 - x0 > 56 && y1 - y0 > 30 && (
              <>
                <span>{data.name.split("/").slice(-2).join("/")}</span>
                <span>{bytes(data.bytes)}</span>
              </>
            )}
          </div>
        ))}
      </div>
    </Card>
  );
}
