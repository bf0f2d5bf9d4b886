import { Name } from "../../parts/links";
import { decimal } from "../../parts/numbers";
import { Prose } from "../../parts/Prose";
import { Badge } from "../../parts/states";
import { Table } from "../../parts/Table";
import type { OutputDifference } from "../../results.gen";
import { percent } from "./errorScale";

export const OutputTable = ({ outputs }: { outputs: OutputDifference[] }) => (
  <Table
    label="Outputs on the same inputs"
    id="outputs"
    rows={outputs}
    columns={[
      { title: "Output", cell: (row) => <Name text={row.key} /> },
      {
        title: "Result",
        cell: ({ matches, note }) => (
          <>
            <Badge word={matches ? "matches" : "differs"} tone={matches ? "good" : "warn"} />{" "}
            <Prose text={note} />
          </>
        ),
      },
      { title: "Largest difference", numeric: true, cell: (row) => decimal(row.largest) },
      {
        title: "Top class changed",
        numeric: true,
        cell: ({ top_class_changed: share }) => (share === null ? "" : percent(share)),
      },
    ]}
  />
);
