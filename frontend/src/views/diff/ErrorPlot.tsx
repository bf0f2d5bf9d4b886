import { hrefOf, type Route } from "../../host/route";
import { visible } from "../../parts/format";
import type { LayerError } from "../../results.gen";
import { bounded, decades, percent } from "./errorScale";

interface Props {
  rows: LayerError[];
  culprit: string | null;
  to: (row: LayerError) => Route;
}

/** Error against depth: a line for the error so far, and a bar for what each layer adds. */
export function ErrorPlot({ rows, culprit, to }: Props) {
  const powers = decades(rows.flatMap(({ error, added }) => [error, added]));
  const [low = 0, high = 0] = [powers[0], powers.at(-1)];
  const y = (error: number) => (100 * (high - Math.log10(bounded(error)))) / (high - low);
  const width = 100 / rows.length;
  const x = (index: number) => (index + 0.5) * width;
  return (
    <figure class="error-plot">
      <svg role="group" aria-label="Error against depth">
        {powers.map((power) => (
          <>
            <line
              class="grid"
              x1="0"
              x2="100%"
              y1={`${y(10 ** power)}%`}
              y2={`${y(10 ** power)}%`}
            />
            <text x="-8" y={`${y(10 ** power)}%`}>
              {percent(10 ** power)}
            </text>
          </>
        ))}
        {rows.map((row, index) => (
          <a href={hrefOf(to(row))} target="_top" tabIndex={-1}>
            <title>{`${visible(row.name)}: error ${percent(row.error)}, adds ${percent(row.added)}`}</title>
            <rect class="column" x={`${index * width}%`} width={`${width}%`} height="100%" />
            <rect
              class={row.name === culprit ? "added culprit" : "added"}
              x={`${x(index) - Math.min(width * 0.35, 2)}%`}
              width={`${Math.min(width * 0.7, 4)}%`}
              y={`${y(row.added)}%`}
              height={`${100 - y(row.added)}%`}
            />
          </a>
        ))}
        {rows.map((row, index) => (
          <>
            <line
              class="so-far"
              x1={`${x(Math.max(index - 1, 0))}%`}
              y1={`${y((rows[index - 1] ?? row).error)}%`}
              x2={`${x(index)}%`}
              y2={`${y(row.error)}%`}
            />
            {rows.length < 80 && <circle cx={`${x(index)}%`} cy={`${y(row.error)}%`} r="2.5" />}
          </>
        ))}
      </svg>
      <figcaption class="toolbar muted">
        <span>First layer</span>
        <span class="spacer" />
        <span class="legend tone-layer">error so far</span>
        <span class="legend tone-other">what it adds</span>
        {culprit && <span class="legend tone-cost">adds the most</span>}
        <span class="spacer" />
        <span>Last</span>
      </figcaption>
    </figure>
  );
}
