import type { ComponentChildren } from "preact";
import { report } from "../../host/report";
import { adjust, currentRoute } from "../../host/route";
import { type Params, urlOf } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { Segments } from "../../parts/controls";
import { count, tensorType } from "../../parts/format";
import { Few, Name, NodeLink } from "../../parts/links";
import { Live } from "../../parts/Live";
import { decimal, elementCount, exact, exactList } from "../../parts/numbers";
import { Opened } from "../../parts/Opened";
import { quantizationText } from "../../parts/quantization";
import { SearchBox } from "../../parts/search";
import { Card, Loaded, Pairs } from "../../parts/states";
import type { Histogram, TensorValues, Weight } from "../../results.gen";
import { Channels } from "./Channels";

function Bars({ edges, counts }: Histogram) {
  const most = Math.max(...counts);
  return (
    <div>
      <div class="histogram" role="img" aria-label="Histogram of the values">
        {counts.map((n, i) => (
          <span
            style={{ height: `${(100 * n) / most}%` }}
            title={`${decimal(edges[i])} to ${decimal(edges[i + 1])}: ${count(n)}`}
          />
        ))}
      </div>
      <div class="toolbar name muted">
        {decimal(edges[0])} <span class="spacer" /> {decimal(edges.at(-1))}
      </div>
    </div>
  );
}

function elementsFromIndex({ shape, index }: TensorValues): number {
  const start = shape.reduce((flat, size, axis) => flat * size + (index[axis] ?? 0), 0);
  return elementCount(shape) - start;
}

export function TensorPanel({ weight, params }: { weight: Weight; params: Params }) {
  const { index } = currentRoute();
  const { quantization } = weight;
  const dequantize = !!quantization && !!currentRoute().dequantize;
  const dtype = dequantize ? "float32" : weight.dtype;
  const named = { ...params, tensor: weight.key, dequantize };
  const stored: [string, ComponentChildren][] = [];
  if (weight.stored_name)
    stored.push(["In the file", <Name text={weight.stored_name} most={40} />]);
  if (quantization) stored.push(["Quantization", quantizationText(quantization)]);
  const summary = useAnswer<TensorValues>("tensor", { ...named, stats: true, limit: 1 });
  const values = useAnswer<TensorValues>("tensor", { ...named, index });
  const actions = (
    <>
      <Live>
        {quantization && (
          <Segments
            label="Values"
            value={dequantize ? "1" : ""}
            options={[
              ["", "As stored"],
              ["1", "Dequantized"],
            ]}
            onChange={(key) => adjust({ dequantize: key })}
          />
        )}
        <a class="button" download href={urlOf("tensor", { ...named, format: "npy" })}>
          Download .npy
        </a>
      </Live>
      <button onClick={() => adjust({ tensor: "", index: "" })}>Close</button>
    </>
  );
  return (
    <Opened label="Tensor">
      <Card
        title={
          <Name text={`${weight.name}: ${tensorType(weight.dtype, weight.shape)}`} most={90} />
        }
        aside={actions}
      >
        <div class="inset thirds">
          <Loaded answer={summary}>
            {({ statistics: stats }) => (
              <Pairs
                pairs={[
                  ["Key", <code>{weight.key}</code>],
                  ...stored,
                  [
                    "Used by",
                    <Few
                      items={weight.used_by}
                      each={(node) => <NodeLink node={node} most={30} />}
                    />,
                  ],
                  [
                    "Range",
                    stats?.min == null
                      ? report
                        ? "left out"
                        : "none"
                      : `${exact(stats.min, dtype)} to ${exact(stats.max, dtype)}`,
                  ],
                  ["Mean", decimal(stats?.mean)],
                  ["Deviation", decimal(stats?.std)],
                  ["Zeros", stats && count(stats.zero_count)],
                  ["NaN, Inf", stats && `${count(stats.nan_count)}, ${count(stats.inf_count)}`],
                ]}
              />
            )}
          </Loaded>
          {summary.data?.histogram ? <Bars {...summary.data.histogram} /> : <div />}
          <Live>
            <div class="stack">
              <SearchBox label="Values from index, as 3,0" name="index" filters={false} />
              <Loaded answer={values}>
                {(found) => (
                  <code>{exactList(found.values, found.dtype, elementsFromIndex(found))} </code>
                )}
              </Loaded>
            </div>
          </Live>
        </div>
      </Card>
      {quantization?.axis != null && <Channels {...quantization} />}
    </Opened>
  );
}
