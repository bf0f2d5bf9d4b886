// A browser drops the focus when its element is removed or disabled, and a keyboard starts over.

// Of a row of choices, only the chosen one.
const FOCUSABLE =
  ":is(a[href], button, input, select, textarea, summary, [tabindex]):not(:disabled, [aria-pressed=false])";

const canHoldFocus = (element: Element) => element.isConnected && !element.matches(":disabled");

function ancestorsOf(element: Element): Element[] {
  const parent = element.parentElement;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** In the nearest of these that still holds one: what is marked `data-home`, or any control. */
function nearestControl(ancestors: Element[]): HTMLElement | undefined {
  for (const ancestor of ancestors.filter((element) => element.isConnected)) {
    const found =
      ancestor.querySelector<HTMLElement>("[data-home]") ??
      ancestor.querySelector<HTMLElement>(FOCUSABLE);
    if (found) return found;
  }
}

/** Whenever the focus is dropped within `root`, puts it near where it was. */
export function keepFocusIn(root: HTMLElement) {
  let last: { element: Element; ancestors: Element[] } | undefined;
  root.addEventListener("focusin", ({ target }) => {
    const element = target as Element;
    last = { element, ancestors: ancestorsOf(element) };
  });
  new MutationObserver(() => {
    if (!last || canHoldFocus(last.element) || !document.hasFocus()) return;
    const isDropped = [document.body, last.element].includes(document.activeElement as Element);
    if (isDropped) nearestControl(last.ancestors)?.focus({ preventScroll: true });
  }).observe(root, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}
