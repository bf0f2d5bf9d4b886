import { report } from "../host/report";
import { toView, useRoute } from "../host/route";
import { counted, visible } from "../parts/format";
import { Link, Name } from "../parts/links";
import type { Gate, ReportContents } from "../results.gen";
import { ModelPage } from "../views/ModelPage";
import { type View, VIEWS } from "../views/views";
import { GateView } from "./GateView";

const VERDICT: View = { key: "gate", label: "Verdict", group: "", Component: GateView };

function Verdict({ passed, steps, base }: Gate) {
  const failed = steps.filter((step) => !step.passed).length;
  return (
    <p class={`gate ${passed ? "good" : "bad"}`} role="status">
      <Link to={toView("gate")}>{passed ? "Gate passed" : "Gate failed"}</Link>{" "}
      {passed ? "all" : `${failed} of`} {counted(steps.length, "step")}
      {base && (
        <>
          , against <Name text={base} />
        </>
      )}
    </p>
  );
}

export function ReportPage({ contents }: { contents: ReportContents }) {
  const { model, base, answers, left_out, version } = contents;
  const gate = answers.gate as Gate | undefined;
  const views = [VERDICT, ...VIEWS].filter(({ key }) => report?.has({ view: key }));
  const models = base ? [model, base] : [model];
  const list = { complete: true, revision: 0, roots: [], notices: [], links: {}, models };
  return (
    <>
      <header class="banner">
        <Link to={{}}>Model report</Link>
        <span class="muted">tb-modelview {version}</span>
      </header>
      {gate && <Verdict {...gate} />}
      {left_out.length > 0 && (
        <p class="notice">This report is not the whole model. {visible(left_out.join(" "))}</p>
      )}
      <ModelPage model={model} list={list} route={useRoute()} views={views} />
    </>
  );
}
