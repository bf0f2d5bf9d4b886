import { render as mount } from "preact";
import { App } from "./App";
import { keepFocusIn } from "./host/focus";
import { connectToHost } from "./host/tensorboard";
import { guardAllText } from "./parts/untrusted";
import diff from "./styles/diff.css";
import graph from "./styles/graph.css";
import page from "./styles/page.css";
import tokens from "./styles/tokens.css";

/** TensorBoard calls this in an empty page. */
export function render() {
  const element = (tag: string, properties: object) =>
    Object.assign(document.createElement(tag), properties);
  document.documentElement.lang = "en";
  document.title = "Models";
  document.head.append(
    element("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    element("link", { rel: "icon", href: "data:," }),
    element("style", { textContent: tokens + page + graph + diff }),
  );
  guardAllText();
  connectToHost();
  const root = document.body.appendChild(element("div", { className: "app" }));
  keepFocusIn(root);
  mount(<App />, root);
}
