import { useLayoutEffect, useState } from "preact/hooks";

const kept = new Map<string, unknown>();
const changes = new EventTarget();

/** State that outlives its view, for what is too large or too private for the address. */
export function useKept<T>(key: unknown[], initial: T): [T, (value: T) => void] {
  const name = JSON.stringify(key);
  const [, setLastChange] = useState<Event>();
  useLayoutEffect(() => {
    changes.addEventListener(name, setLastChange);
    return () => changes.removeEventListener(name, setLastChange);
  }, [name]);
  const keep = (value: T) => {
    kept.set(name, value);
    changes.dispatchEvent(new Event(name));
  };
  return [kept.has(name) ? (kept.get(name) as T) : initial, keep];
}
