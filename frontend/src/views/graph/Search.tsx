import { useState } from "preact/hooks";
import { type Params, useAnswer } from "../../host/server";
import { SearchBox } from "../../parts/controls";
import { count } from "../../parts/format";
import { Name } from "../../parts/links";
import type { SearchHits } from "../../results.gen";

/** Enter goes to the next match. */
export function Search({ params, onPick }: { params: Params; onPick: (id: string) => void }) {
  const [search, setSearch] = useState("");
  const [at, setAt] = useState(-1);
  const { data, error } = useAnswer<SearchHits>(
    "graph_search",
    search ? { ...params, search } : null,
  );
  const pick = (index: number) => {
    const hit = data?.hits[index];
    setAt(index);
    if (hit) onPick(hit.id);
  };
  const typed = (text: string) => {
    setSearch(text);
    setAt(-1);
  };
  return (
    <div
      class="search"
      onKeyDown={(event) =>
        event.key === "Enter" &&
        event.target instanceof HTMLInputElement &&
        pick((at + 1) % (data?.hits.length || 1))
      }
    >
      <SearchBox label="Find a name, op, attribute, /regex/" value={search} onChange={typed} />
      {(data || error) && (
        <div class="hits">
          <p class="muted" role="status">
            {error ?? `${count(data?.total)} found`}
          </p>
          {data?.hits.map((hit, index) => (
            <button aria-pressed={index === at} onClick={() => pick(index)}>
              <Name text={hit.id} most={40} /> <span class="muted">{hit.op}</span>
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
