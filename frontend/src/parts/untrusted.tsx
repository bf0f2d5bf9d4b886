// Text from a model must not reorder a line, or pass for other text.
import { type ComponentChildren, Fragment, options, type VNode } from "preact";
import { visible, visibleInLines } from "./format";

const RIGHT_TO_LEFT = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const RIGHT_TO_LEFT_RUN = new RegExp(`(${RIGHT_TO_LEFT}+(?: +${RIGHT_TO_LEFT}+)*)`, "gu");
const LEFT_TO_RIGHT_MARK = "\u200e";
const TEXT_ATTRIBUTES = ["title", "placeholder", "aria-label"];
const WITHOUT_MARKUP = ["option", "text", "title"];

// Hebrew or Arabic words would otherwise swap places with the numbers and words beside them.
const marked = (text: string) =>
  visible(text).replace(RIGHT_TO_LEFT_RUN, `$1${LEFT_TO_RIGHT_MARK}`);

/** As `marked`, but adds no character to what is copied. */
function isolated(text: string): ComponentChildren {
  const parts = visibleInLines(text).split(RIGHT_TO_LEFT_RUN);
  if (parts.length === 1) return parts[0];
  return parts.map((part, index) => (index % 2 ? <bdi>{part}</bdi> : part));
}

function mapText(
  children: unknown,
  change: (text: string) => ComponentChildren,
): ComponentChildren {
  if (Array.isArray(children)) return children.map((child) => mapText(child, change));
  return typeof children === "string" ? change(children) : (children as ComponentChildren);
}

function guard({ type, props }: VNode<Record<string, unknown>>) {
  if (type === Fragment) props.children = mapText(props.children, isolated);
  if (typeof type !== "string" || type === "bdi") return;
  props.children = mapText(props.children, WITHOUT_MARKUP.includes(type) ? marked : isolated);
  for (const name of TEXT_ATTRIBUTES) {
    if (name in props) props[name] = mapText(props[name], marked);
  }
}

/** Applies to every element that is rendered from now on, so that no view can forget it. */
export function guardAllText() {
  const next = options.vnode;
  options.vnode = (vnode) => {
    guard(vnode as VNode<Record<string, unknown>>);
    next?.(vnode);
  };
}
