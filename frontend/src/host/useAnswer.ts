import { createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { whenInView } from "./inView";
import { type Failure, get, type Params, SHORT_OF_MEMORY, UNREACHABLE, urlOf } from "./server";
import { SERVER_ANSWERED } from "./useModels";

/** Stands for the files that the answers below it come from. When it changes, all ask again. */
export const FilesState = createContext("");

export interface Answer<T> {
  /** While loading, this is still the answer before, so that nothing jumps. */
  data?: T;
  error?: string;
  loading: boolean;
}

/**
 * With null for `params`, nothing is asked. With `shownIn`, the question waits for its turn and
 * for that element to be in view. A request that is no longer wanted is aborted.
 */
export function useAnswer<T>(
  route: string,
  params: Params | null,
  shownIn?: RefObject<Element | null>,
): Answer<T> {
  const files = useContext(FilesState);
  const question = params && `${urlOf(route, params)} ${files}`;
  const [last, setLast] = useState<{ question?: string | null; data?: T; error?: string }>({});
  // An ordinary effect would wait for a frame before it asks.
  useLayoutEffect(() => {
    if (!question) return setLast({});
    const asking = new AbortController();
    const { signal } = asking;
    async function ask() {
      try {
        const data = await get<T>(route, params ?? {}, signal);
        if (!signal.aborted) setLast({ question, data });
      } catch (error) {
        const { message, status } = error as Failure;
        if (signal.aborted) return;
        setLast({ question, error: message });
        if (status === UNREACHABLE || status === SHORT_OF_MEMORY)
          addEventListener(SERVER_ANSWERED, start, { once: true, signal });
      }
    }
    const start = () => (shownIn?.current ? whenInView(shownIn.current, ask, signal) : ask());
    start();
    return () => asking.abort();
  }, [question]);
  if (!question) return { loading: false };
  const loading = last.question !== question;
  return { data: last.data, error: loading ? undefined : last.error, loading };
}
