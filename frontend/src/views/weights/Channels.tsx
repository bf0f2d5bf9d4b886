import { count } from "../../parts/format";
import { exact } from "../../parts/numbers";
import { Table, TableDetails } from "../../parts/Table";
import type { Quantization } from "../../results.gen";

export function Channels({ scale, zero_point, axis }: Quantization) {
  const rows = scale.map((own, index) => ({ index, scale: own, zero: zero_point[index] ?? 0 }));
  return (
    <TableDetails id="channels">
      <summary>
        Scales of the {count(rows.length)} channels on axis {axis}
      </summary>
      <Table
        label="Scales by channel"
        id="channels"
        rows={rows}
        pageSize={16}
        columns={[
          { title: "Channel", numeric: true, by: (row) => row.index, cell: (row) => row.index },
          {
            title: "Scale",
            numeric: true,
            by: (row) => row.scale,
            cell: (row) => exact(row.scale, "float32"),
          },
          { title: "Zero point", numeric: true, by: (row) => row.zero, cell: (row) => row.zero },
        ]}
      />
    </TableDetails>
  );
}
