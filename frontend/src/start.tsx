import { type ComponentChild, render as mount } from "preact";
import { keepFocusIn } from "./host/focus";
import { guardAllText } from "./parts/untrusted";
import diff from "./styles/diff.css";
import graph from "./styles/graph.css";
import page from "./styles/page.css";
import tokens from "./styles/tokens.css";
import { prepareLayout } from "./views/graph/useLayout";

/** Sets up an empty page, and shows this in it. */
export function start(content: ComponentChild) {
  const element = (tag: string, properties: object) =>
    Object.assign(document.createElement(tag), properties);
  prepareLayout();
  document.documentElement.lang = "en";
  document.head.append(
    element("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    element("link", { rel: "icon", href: "data:," }),
    element("style", { textContent: tokens + page + graph + diff }),
  );
  guardAllText();
  const root = document.body.appendChild(element("div", { className: "app" }));
  keepFocusIn(root);
  mount(content, root);
}
