import { useState } from "preact/hooks";
import { type Params, useAnswer } from "../host/server";
import type { SourceText } from "../results.gen";
import { SearchBox } from "./controls";
import { count } from "./format";
import { Loaded } from "./states";

const MOST_LINES = 3000;
const CONTEXT = 3;

function Lines({ text, search }: { text: string; search: string }) {
  const lines = text.trimEnd().split("\n");
  const hits = lines.map((line) => !!search && line.toLowerCase().includes(search.toLowerCase()));
  const isNear = (index: number) =>
    hits.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).includes(true);
  const kept = lines.flatMap((_, index) => (!search || isNear(index) ? [index] : []));
  return (
    <pre class="source" tabIndex={0} role="group" aria-label="Protobuf text">
      {kept.slice(0, MOST_LINES).map((index) => (
        <span data-line={index + 1}>
          {hits[index] ? <mark>{lines[index]}</mark> : lines[index]}
        </span>
      ))}
      {kept.length > MOST_LINES &&
        `${count(kept.length - MOST_LINES)} more lines: search to see them.`}
      {!kept.length && "Nothing matches."}
    </pre>
  );
}

/** A node or a function in protobuf text. */
export function TextView({ params }: { params: Params }) {
  const [search, setSearch] = useState("");
  const answer = useAnswer<SourceText>("text", params);
  return (
    <div class="stack">
      <SearchBox label="Search the text" value={search} onChange={setSearch} />
      <Loaded answer={answer}>{({ text }) => <Lines text={text} search={search} />}</Loaded>
    </div>
  );
}
