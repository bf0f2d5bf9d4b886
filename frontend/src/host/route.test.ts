import assert from "node:assert/strict";
import { test } from "node:test";

const PAGE = "http://localhost:6006/?darkMode=true";
const visited: string[] = [];
const location = {
  get href() {
    return visited.at(-1) ?? PAGE;
  },
  get hash() {
    return new URL(this.href).hash;
  },
  assign: (href: string) => visited.push(href),
  replace: (href: string) => visited.splice(-1, 1, href),
};

// The module looks for its window as it loads, so it is imported once there is one.
const page = { location };
Object.assign(globalThis, { window: page, parent: page, dispatchEvent: () => true });
const { adjust, currentRoute, go, hrefOf, throughLinks, toView } = await import("./route");

function startAt(hash: string) {
  visited.splice(0, visited.length, PAGE + hash);
}

test("only our own keys are read from the address", () => {
  startAt("#modelview&runFilter=a&p.other.view=b&p.modelview.model=digits%2F3");
  assert.deepEqual(currentRoute(), { model: "digits/3" });
});

test("a link replaces our keys and keeps TensorBoard's", () => {
  startAt("#modelview&p.modelview.model=old&runFilter=a");
  assert.equal(hrefOf({ view: "graph" }), `${PAGE}#modelview&runFilter=a&p.modelview.view=graph`);
});

test("a link from a bare address names the tab and leaves out empty values", () => {
  startAt("");
  assert.equal(
    hrefOf({ model: "a", view: "", node: undefined }),
    `${PAGE}#modelview&p.modelview.model=a`,
  );
});

test("any name comes back from the address as it went in", () => {
  startAt("#modelview");
  const route = { model: "a b+c/100%", node: "x&y=z#0@層" };
  go(route);
  assert.deepEqual(currentRoute(), route);
});

test("going somewhere adds a step for Back, and adjusting does not", () => {
  startAt("#modelview");
  go({ model: "a", search: "conv", sort: "name" });
  adjust({ search: undefined, sort: "size" });
  assert.equal(visited.length, 2);
  assert.deepEqual(currentRoute(), { model: "a", sort: "size" });
});

test("another view keeps only what all views share", () => {
  startAt("#modelview");
  const shared = { model: "a", meta_graph: "1", signature: "serve", shapes: "x=1,4" };
  go({ ...shared, view: "ops", search: "conv" });
  assert.deepEqual(toView("graph", { node: "y" }), { ...shared, view: "graph", node: "y" });
});

test("links are followed at every level, for the model and its base", () => {
  const links = { prod: "svc", "svc/latest": "svc/2" };
  assert.deepEqual(throughLinks({ model: "prod/latest", base: "prod/1", node: "prod" }, links), {
    model: "svc/2",
    base: "svc/1",
    node: "prod",
  });
});

test("a link to the root leaves no dot in the path", () => {
  assert.equal(throughLinks({ model: "here/svc" }, { here: "." }).model, "svc");
});

test("a path that is no link stays as it is", () => {
  for (const model of ["production", "constructor", undefined])
    assert.equal(throughLinks({ model }, { prod: "svc" }).model, model);
});
