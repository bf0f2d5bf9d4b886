import { currentRoute } from "../host/route";
import type { Params } from "../host/server";
import { useAnswer } from "../host/useAnswer";
import type { SearchedText } from "../results.gen";
import { FunctionFallback } from "./fallback";
import { count } from "./format";
import { SearchBox } from "./search";
import { Loaded } from "./states";

const MOST_LINES = 3000;
const CONTEXT = 3;

function Lines({ text, matches }: SearchedText) {
  const lines = text.trimEnd().split("\n");
  const matching = new Set(matches);
  const hits = lines.map((_, index) => matching.has(index));
  const isNear = (index: number) =>
    hits.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).includes(true);
  const kept = lines.flatMap((_, index) => (!matches || isNear(index) ? [index] : []));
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
  const answer = useAnswer<SearchedText>("text", { ...params, search: currentRoute().text });
  return (
    <div class="stack">
      <SearchBox label="Search the text" name="text" />
      <FunctionFallback error={answer.error} />
      <Loaded answer={answer}>{(found) => <Lines {...found} />}</Loaded>
    </div>
  );
}
