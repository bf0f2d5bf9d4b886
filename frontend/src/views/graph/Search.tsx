import { useState } from "preact/hooks";
import { currentRoute } from "../../host/route";
import type { Params } from "../../host/server";
import { useAnswer } from "../../host/useAnswer";
import { count } from "../../parts/format";
import { Name } from "../../parts/links";
import { SearchBox } from "../../parts/search";
import type { SearchHits } from "../../results.gen";

/** Enter goes to the next match. */
export function Search({ params, onPick }: { params: Params; onPick: (id: string) => void }) {
  const search = currentRoute().search?.trim();
  const [picked, setPicked] = useState({ search, index: -1 });
  const at = picked.search === search ? picked.index : -1;
  const { data, error } = useAnswer<SearchHits>(
    "graph_search",
    search ? { ...params, search } : null,
  );
  const pick = (index: number) => {
    const hit = data?.hits[index];
    setPicked({ search, index });
    if (hit) onPick(hit.id);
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
      <SearchBox label="Find a name, op, attribute, /regex/" />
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
