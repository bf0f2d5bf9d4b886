import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * A panel that a link further down opens. It comes into view and takes the focus, and gives the
 * focus back when it closes.
 */
export function Opened({ label, children }: { label: string; children: ComponentChildren }) {
  const panel = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [element, opener] = [panel.current, document.activeElement as HTMLElement | null];
    if (document.hasFocus()) element?.focus({ preventScroll: true });
    // Once the page has settled: the browser would otherwise keep the link where it was.
    const frame = requestAnimationFrame(() => element?.scrollIntoView({ block: "nearest" }));
    return () => {
      cancelAnimationFrame(frame);
      if (element?.contains(document.activeElement)) queueMicrotask(() => opener?.focus());
    };
  }, []);
  return (
    <div ref={panel} class="opened" tabIndex={-1} role="group" aria-label={label}>
      {children}
    </div>
  );
}
