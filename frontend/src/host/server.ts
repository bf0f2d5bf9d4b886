import { useEffect, useState } from "preact/hooks";
import { parseExactly } from "./json";

export type Params = Record<string, string | number | boolean | null | undefined>;

export function urlOf(route: string, params: Params = {}): string {
  const url = new URL(route, import.meta.url);
  for (const [key, value] of Object.entries(params)) {
    if (value || value === 0) url.searchParams.set(key, String(value));
  }
  return url.href;
}

async function fetchJson<T>(url: string, init?: RequestInit): Promise<T> {
  const response = await fetch(url, init).catch(() => {
    throw new Error("TensorBoard does not answer. Is it still running?");
  });
  const body = await response
    .text()
    .then(parseExactly)
    .catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const get = <T>(route: string, params?: Params) => fetchJson<T>(urlOf(route, params));

export const post = <T>(route: string, params: Params, body = "{}") =>
  fetchJson<T>(urlOf(route, params), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body,
  });

export interface Answer<T> {
  /** While loading, this is still the answer before, so that nothing jumps. */
  data?: T;
  error?: string;
  loading: boolean;
}

/** With null for `params`, nothing is asked. */
export function useAnswer<T>(route: string, params: Params | null): Answer<T> {
  const url = params && urlOf(route, params);
  const [state, setState] = useState<{ url?: string; data?: T; error?: string }>({});
  useEffect(() => {
    if (!url) return setState({});
    let wanted = true;
    fetchJson<T>(url).then(
      (data) => wanted && setState({ url, data }),
      (error: Error) => wanted && setState({ url, error: error.message }),
    );
    return () => {
      wanted = false;
    };
  }, [url]);
  const loading = !!url && state.url !== url;
  return url
    ? { data: state.data, error: loading ? undefined : state.error, loading }
    : { loading };
}

export function save(href: string, name = "") {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
