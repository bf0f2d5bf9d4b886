// How Cost and Summary write a figure that may be only a floor.
import { count, shapeText } from "../../parts/format";
import { Name } from "../../parts/links";
import { Bar } from "../../parts/states";
import type { Cost } from "../../results.gen";

export const atLeast = (figure: string, isComplete: boolean) =>
  isComplete ? figure : `at least ${figure}`;

export function Flops({ row, of }: { row: { flops: number; complete: boolean }; of: number }) {
  const floor = row.flops ? `≥ ${count(row.flops)}` : "unknown";
  return (
    <>
      {row.complete ? count(row.flops) : floor} <Bar share={row.flops / of} />
    </>
  );
}

export function InputShapes({ shapes }: { shapes: Cost["input_shapes"] }) {
  const inputs = Object.entries(shapes).map(([key, shape]) => key + shapeText(shape));
  return <Name text={inputs.join(", ") || "no input"} most={36} />;
}
