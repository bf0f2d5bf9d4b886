// What the page around us offers: its theme and its reload button. The tab also works alone.

// A report in a notebook is in a frame too, but has no address at all.
export const hasAddress = !window.location.href.startsWith("about:");
export const isEmbedded = hasAddress && parent !== window && frameElement !== null;
export const hostWindow: Window = isEmbedded ? parent : window;
export const RELOAD = "modelview-reload";

const setDark = (dark: boolean) => document.documentElement.classList.toggle("dark", dark);

export function followSystemTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => setDark(preference.matches);
  setDark(preference.matches);
}

export function connectToHost() {
  if (!isEmbedded) return followSystemTheme();
  const body = parent.document.body;
  const follow = () => setDark(body.classList.contains("dark-mode"));
  new MutationObserver(follow).observe(body, { attributeFilter: ["class"] });
  follow();

  const { port1, port2 } = new MessageChannel();
  port1.onmessage = ({ data }: MessageEvent<string>) => {
    const { type, id, isReply } = JSON.parse(data);
    if (isReply) return;
    port1.postMessage(JSON.stringify({ type, id, payload: null, error: null, isReply: true }));
    if (type === "experimental.DataReloaded") dispatchEvent(new Event(RELOAD));
  };
  parent.postMessage("experimental.bootstrap", location.origin, [port2]);
}
