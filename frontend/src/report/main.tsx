// The script of a report: the tab, over the answers that the file holds.
import { parseExactly } from "../host/json";
import { answerFrom } from "../host/report";
import { followSystemTheme } from "../host/tensorboard";
import type { ReportContents } from "../results.gen";
import { start } from "../start";
import { Embedded } from "./Embedded";
import { ReportPage } from "./ReportPage";

const textOf = (id: string) => document.getElementById(id)?.textContent ?? "";

async function unpacked(): Promise<ReportContents> {
  const bytes = Uint8Array.from(atob(textOf("contents")), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return parseExactly(await new Response(stream).text());
}

async function open() {
  const contents = await unpacked();
  const layout = URL.createObjectURL(new Blob([textOf("layout")], { type: "text/javascript" }));
  answerFrom(new Embedded(contents, layout));
  followSystemTheme();
  start(<ReportPage contents={contents} />);
}

open().catch((error) => document.body.append(`This report cannot be opened. ${error}`));
