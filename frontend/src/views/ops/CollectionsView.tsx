import { useAnswer } from "../../host/useAnswer";
import { count } from "../../parts/format";
import { Name, NodeLink } from "../../parts/links";
import { Badge, Loaded } from "../../parts/states";
import { Table, TableDetails } from "../../parts/Table";
import type { Collection } from "../../results.gen";
import type { ViewProps } from "../view";

export function CollectionsView({ params }: ViewProps) {
  return (
    <Loaded answer={useAnswer<{ collections: Collection[] }>("collections", params)}>
      {({ collections }) =>
        collections.length ? (
          collections.map(({ name, kind, items }) => (
            <TableDetails id={name} startsOpen={items.length < 6}>
              <summary>
                <Name text={name} /> <Badge word={kind} />{" "}
                <span class="muted">{count(items.length)}</span>
              </summary>
              <Table
                label={name}
                id={name}
                rows={items}
                empty="It is empty."
                columns={[
                  { title: "Value", cell: (item) => <code>{item.text}</code> },
                  { title: "Message", cell: (item) => item.message_type },
                  { title: "Node", cell: (item) => item.node && <NodeLink node={item.node} /> },
                ]}
              />
            </TableDetails>
          ))
        ) : (
          <p class="card empty">This model has no collections.</p>
        )
      }
    </Loaded>
  );
}
