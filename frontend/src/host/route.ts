// All view state lives in TensorBoard's URL, as `#modelview&p.modelview.KEY=value`.
import { useEffect, useState } from "preact/hooks";
import { hasAddress, hostWindow } from "./tensorboard";

export type Route = Record<string, string | undefined>;
const PREFIX = "p.modelview.";
const MOVED = "modelview-route";

let keptHash = ""; // where there is no address
const currentHash = () => (hasAddress ? hostWindow.location.hash : keptHash);
const hashParts = () => currentHash().slice(1).split("&");

export function currentRoute(): Route {
  const ours = hashParts().filter((part) => part.startsWith(PREFIX));
  const entries = [...new URLSearchParams(ours.join("&"))];
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(PREFIX.length), value]));
}

export function hrefOf(route: Route): string {
  const others = hashParts().filter((part) => part && !part.startsWith(PREFIX));
  const ours = Object.entries(route).flatMap(([key, value]) =>
    value ? [`${PREFIX}${encodeURIComponent(key)}=${encodeURIComponent(value)}`] : [],
  );
  const hash = [...(others.length ? others : ["modelview"]), ...ours].join("&");
  return `${hostWindow.location.href.split("#")[0]}#${hash}`;
}

export function go(route: Route, replace = false) {
  if (hasAddress) hostWindow.location[replace ? "replace" : "assign"](hrefOf(route));
  else keptHash = new URL(hrefOf(route)).hash;
  dispatchEvent(new Event(MOVED));
}

/** A small change within a view, which Back need not step through. */
export const adjust = (change: Route) => go({ ...currentRoute(), ...change }, true);

/** Another view of the same model; what all views share is kept. */
export function toView(view: string, rest: Route = {}): Route {
  const { model, meta_graph, signature, shapes } = currentRoute();
  return { model, meta_graph, signature, shapes, view, ...rest };
}

/** With the models that symbolic links such as `prod -> svc/2` stand for. */
export function throughLinks(route: Route, links: Record<string, string>): Route {
  function real(path?: string) {
    let found = "";
    for (const name of path?.split("/") ?? []) {
      found = found && found !== "." ? `${found}/${name}` : name;
      if (Object.hasOwn(links, found)) found = links[found] ?? found;
    }
    return path && found;
  }
  return { ...route, model: real(route.model), base: real(route.base) };
}

export function useRoute(): Route {
  const [hash, setHash] = useState(currentHash);
  useEffect(() => {
    const update = () => setHash(currentHash());
    const listening = new AbortController();
    hostWindow.addEventListener("hashchange", update, { signal: listening.signal });
    addEventListener(MOVED, update, { signal: listening.signal });
    if (hash !== currentHash()) update();
    return () => listening.abort();
  }, []);
  return currentRoute();
}
