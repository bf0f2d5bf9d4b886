import { useLayoutEffect, useState } from "preact/hooks";
import { report } from "../../host/report";
import { urlOf } from "../../host/server";
import type { Scene } from "../../results.gen";
import type { Layout } from "./geometry";

export interface Drawing {
  scene: Scene;
  layout: Layout;
}

const startWorker = () =>
  report?.layoutWorker() ?? new Worker(urlOf("layout.js"), { type: "module" });
let idle: Worker | undefined;

/** Called with the page's start, so that a worker is ready when the first graph is. */
export function prepareLayout() {
  idle ??= startWorker();
}

/** The latest scene that has been laid out. A layout that is no longer wanted is stopped. */
export function useLayout(scene: Scene | undefined): { drawing?: Drawing; error?: string } {
  const [state, setState] = useState<{ drawing?: Drawing; error?: string }>({});
  useLayoutEffect(() => {
    if (!scene) return;
    let worker: Worker | undefined = idle ?? startWorker();
    idle = undefined;
    worker.onmessage = ({ data: layout }: MessageEvent<Layout>) => {
      [idle, worker] = [worker, undefined];
      setState({ drawing: { scene, layout } });
    };
    worker.onerror = (event) => {
      event.preventDefault();
      setState({ error: `The graph could not be laid out: ${event.message}` });
    };
    worker.postMessage(scene);
    return () => worker?.terminate();
  }, [scene]);
  return state;
}
