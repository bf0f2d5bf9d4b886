import { useLayoutEffect, useState } from "preact/hooks";
import type { ModelList, ModelSummary } from "../results.gen";
import { get } from "./server";
import { RELOAD } from "./tensorboard";

export interface Models extends Omit<ModelList, "models"> {
  models: ModelSummary[];
}

/** Sent on the window each time the list has been asked for with success. */
export const SERVER_ANSWERED = "modelview-answered";

/** The models in the logdir, kept up to date while the page is visible. */
export function useModels(): { list?: Models; error?: string } {
  const [state, setState] = useState<{ list?: Models; error?: string }>({});
  useLayoutEffect(() => {
    let list: Models | undefined;
    let timer = 0;
    async function poll() {
      let isGrowing = false;
      try {
        if (!list?.complete || !document.hidden) {
          // A long list is sent less often while it grows, and at once when it is complete.
          const wait_ms = list?.complete === false ? list.models.length >> 1 : undefined;
          const found = await get<ModelList>("models", { revision: list?.revision, wait_ms });
          const next = { ...found, models: found.models ?? list?.models ?? [] };
          const facts = (of?: Models) => JSON.stringify([of?.revision, of?.complete, of?.notices]);
          if (facts(next) !== facts(list)) list = next;
          isGrowing = !found.complete;
          setState((old) => (old.list === list && !old.error ? old : { list }));
          dispatchEvent(new Event(SERVER_ANSWERED));
        }
      } catch (error) {
        setState({ list, error: (error as Error).message });
      }
      clearTimeout(timer);
      timer = setTimeout(poll, isGrowing ? 100 : 2500);
    }
    addEventListener(RELOAD, poll);
    document.addEventListener("visibilitychange", poll);
    poll();
  }, []);
  return state;
}
