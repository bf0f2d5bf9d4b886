// When the address names something that an export no longer has, the view falls back and says so.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import { adjust, currentRoute } from "../host/route";
import { visible } from "./format";

interface Notice {
  key: string;
  place: string;
  text: string;
}

const Announce = createContext<((key: string, text: string) => void) | null>(null);

/** A notice stays until another value is chosen for its key, or the place is left. */
export function Fallbacks({ place, children }: { place: string; children: ComponentChildren }) {
  const [notices, setNotices] = useState<Notice[]>([]);
  const applies = (notice: Notice) => notice.place === place && !currentRoute()[notice.key];
  const shown = notices.filter(applies);
  useEffect(() => setNotices((all) => all.filter(applies)), [place, shown.length]);
  const announce = (key: string, text: string) =>
    setNotices((all) => [...all.filter((notice) => notice.key !== key), { key, place, text }]);
  return (
    <Announce.Provider value={announce}>
      <div role="status">
        {shown.map(({ text }) => (
          <p class="notice">{visible(text)}</p>
        ))}
      </div>
      {children}
    </Announce.Provider>
  );
}

/** Takes a key out of the address, and says why. */
export function Fallback({ from, text }: { from: string; text: string }) {
  const announce = useContext(Announce);
  useLayoutEffect(() => {
    adjust({ [from]: "" });
    announce?.(from, text);
  }, [from, text]);
  return null;
}

/** Function names change with every export, and only the server knows them. */
export function FunctionFallback({ error }: { error?: string }) {
  const name = currentRoute().function;
  if (!name || !error?.startsWith("No function ")) return null;
  return (
    <Fallback
      from="function"
      text={`This model has no function "${name}". The default is shown instead.`}
    />
  );
}
