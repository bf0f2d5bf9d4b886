import { Card } from "../../parts/states";
import type { ViewProps } from "../view";
import { Convert } from "./Convert";
import { Freeze } from "./Freeze";

export const ExportView = (props: ViewProps) => (
  <>
    <Card title="Convert" aside={<span class="muted">Without loss, and without TensorFlow</span>}>
      <Convert {...props} />
    </Card>
    <Card
      title="Freeze"
      aside={
        <span class="muted">
          One GraphDef with the variables as constants, checked against the original
        </span>
      }
    >
      <Freeze {...props} />
    </Card>
  </>
);
