// Every search is done by the server's one matcher, so that all behave alike.
import { useEffect, useRef, useState } from "preact/hooks";
import { adjust, currentRoute } from "../host/route";
import type { Params } from "../host/server";
import { useAnswer } from "../host/useAnswer";
import type { Matches } from "../results.gen";

const PAUSE_MS = 200;

interface Props {
  label: string;
  name?: string;
  /** False for a box that is no search, and so leaves the view's table on its page. */
  filters?: boolean;
}

/** A box whose text is the address's `name`. It writes there once the typing pauses. */
export function SearchBox({ label, name = "search", filters = true }: Props) {
  // The address has a say only while nothing is being typed, so it cannot undo a letter.
  const [draft, setDraft] = useState<string>();
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  const report = (text: string) => {
    clearTimeout(timer.current);
    adjust({ [name]: text, ...(filters && { page: "" }) });
    setDraft(undefined);
  };
  const typed = (text: string) => {
    setDraft(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => report(text), PAUSE_MS);
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      title={filters ? "Text, or a /regular expression/" : undefined}
      value={draft ?? currentRoute()[name] ?? ""}
      onInput={(event) => typed(event.currentTarget.value)}
      onBlur={() => draft === undefined || report(draft)}
    />
  );
}

/** For a table that the tab holds whole: which of its rows, by key, the address's search finds. */
export function useMatches(route: string, params: Params = {}) {
  const search = currentRoute().search?.trim();
  const { data, error, loading } = useAnswer<Matches>(route, search ? { ...params, search } : null);
  const keys = new Set(data?.keys);
  return { matches: (key: string) => !data || keys.has(key), error, loading };
}
