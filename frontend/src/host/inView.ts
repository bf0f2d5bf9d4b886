// A queue for the requests of a table's cells, of which there may be thousands.

type Task = () => Promise<void>;

// A browser opens six connections to a server; the rest stay free for other views.
const MOST_AT_ONCE = 3;

const waiting = new Map<Element, Task>();
const inView = new Set<Element>();
let running = 0;

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting && waiting.has(target)) inView.add(target);
    else inView.delete(target);
  }
  startNext();
});

function forget(element: Element) {
  waiting.delete(element);
  inView.delete(element);
  observer.unobserve(element);
}

function startNext() {
  for (const element of inView) {
    if (running === MOST_AT_ONCE) return;
    const task = waiting.get(element);
    forget(element);
    if (!task || !element.isConnected) continue;
    running++;
    task().finally(() => {
      running--;
      startNext();
    });
  }
}

/** Runs the task once the element is on the screen and few others are running. */
export function whenInView(element: Element, task: Task, signal: AbortSignal) {
  waiting.set(element, task);
  observer.observe(element);
  signal.addEventListener("abort", () => forget(element));
}
