import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { report } from "../host/report";
import { go, hrefOf, type Route, toView } from "../host/route";
import { count, shorten, visible } from "./format";

interface LinkProps {
  to: Route;
  children: ComponentChildren;
  class?: string;
  title?: string;
  current?: boolean;
}

export function Link({ to, current, ...rest }: LinkProps) {
  if (report && !report.has(to)) return <span {...rest} />;
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a
      href={hrefOf(to)}
      aria-current={current ? "page" : undefined}
      data-home={current || undefined}
      onClick={follow}
      {...rest}
    />
  );
}

/** Shortened in the middle; copying it gives the whole. */
export function Name({ text, most = 56 }: { text: string; most?: number }) {
  const [whole, shown] = [visible(text), shorten(text, most)];
  const copyWhole = (event: ClipboardEvent) => {
    if (shown === whole || !shown.includes(String(getSelection()).trim())) return;
    event.clipboardData?.setData("text/plain", whole);
    event.preventDefault();
  };
  return (
    <span class="name" title={text} onCopy={copyWhole}>
      {shown}
    </span>
  );
}

/** `node` may be a tensor or a control input, and may end in `@function`. */
export function NodeLink(props: {
  node: string;
  within?: string | null;
  text?: string;
  most?: number;
}) {
  const target = props.node.replace(/^\^/, "") + (props.within ? `@${props.within}` : "");
  return (
    <Link to={toView("graph", { find: target })}>
      <Name text={props.text ?? props.node.split("@")[0] ?? ""} most={props.most} />
    </Link>
  );
}

export const OpLink = ({ op }: { op: string }) => (
  <Link to={toView("ops", { table: "nodes", op, signature: undefined })} class="name">
    {op}
  </Link>
);

export const FunctionLink = ({ name }: { name: string }) => (
  <Link to={toView("graph", { function: name })}>
    <Name text={name} most={26} />
  </Link>
);

/** The first few of many, and a button for more. */
export function Few<T>(props: { items: T[]; most?: number; each: (item: T) => ComponentChildren }) {
  const [most, setMost] = useState(props.most ?? 3);
  return (
    <span class="few">
      {props.items.slice(0, most).map((item) => (
        <span>{props.each(item)}</span>
      ))}
      {props.items.length > most && (
        <button class="quiet" onClick={() => setMost(most + 50)}>
          {count(props.items.length - most)} more
        </button>
      )}
    </span>
  );
}
