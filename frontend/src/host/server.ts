import { parseExactly } from "./json";
import { report } from "./report";

export type Params = Record<string, string | number | boolean | null | undefined>;

export const UNREACHABLE = 0;
export const NOT_FOUND = 404;
const FILES_CHANGED = 409;
export const SHORT_OF_MEMORY = 503;

export class Failure extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function urlOf(route: string, params: Params = {}): string {
  const url = new URL(route, import.meta.url);
  for (const [key, value] of Object.entries(params)) {
    if (value || value === 0) url.searchParams.set(key, String(value));
  }
  return url.href;
}

async function fetchJson<T>(url: string, init?: RequestInit): Promise<T> {
  const unreachable = () => {
    throw new Failure("TensorBoard does not answer. Is it still running?", UNREACHABLE);
  };
  const response = await fetch(url, init).catch(unreachable);
  const text = await response.text().catch(unreachable);
  let body;
  try {
    body = parseExactly(text);
  } catch {
    throw new Failure(`The answer is no JSON (status ${response.status}).`, response.status);
  }
  if (!response.ok) throw new Failure(body.error, response.status);
  return body;
}

const RETRY_PAUSES_MS = [300, 1000, 2000];

/** Asks again, a few times, while an export is being written or memory is short. */
export async function get<T>(route: string, params?: Params, signal?: AbortSignal): Promise<T> {
  if (report) return report.answer(route, params ?? {}) as T;
  const ask = () => fetchJson<T>(urlOf(route, params), { signal });
  for (const pause of RETRY_PAUSES_MS) {
    try {
      return await ask();
    } catch (error) {
      if (![FILES_CHANGED, SHORT_OF_MEMORY].includes((error as Failure).status)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return ask();
}

export const post = <T>(route: string, params: Params, body = "{}") =>
  fetchJson<T>(urlOf(route, params), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body,
  });

export function save(href: string, name = "") {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
