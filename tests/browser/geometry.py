"""Measuring the drawn graph, from the page's own SVG."""

import json
from urllib.parse import urlencode

from tests.browser.conftest import address, settle

_MOST_CARDS, _MOST_OPENED = 500, 100
_GROUPS = ("group", "section", "repeat", "side")
_MEASURE = """() => {
  const boxes = new Map([...document.querySelectorAll(".item")].map((item) => {
    const { e: x, f: y } = item.transform.baseVal[0].matrix;
    const { width, height } = item.getBBox();
    return [item.dataset.id, { x, y, width, height, isOpen: item.classList.contains("open") }];
  }));
  // How far a point is inside a box; negative outside.
  const depth = (p, b) => Math.min(p.x - b.x, b.x + b.width - p.x, p.y - b.y, b.y + b.height - p.y);
  const closed = [...boxes].filter(([, box]) => !box.isOpen);
  const faults = [], edges = document.querySelectorAll(".edge");
  for (const edge of edges) {
    const { from, to } = edge.dataset, path = edge.querySelector("path");
    const length = path.getTotalLength();
    for (const [id, at] of [[from, 0], [to, length]]) {
      const box = boxes.get(id);
      if (!box || box.isOpen || Math.abs(depth(path.getPointAtLength(at), box)) > 1)
        faults.push(`${from} -> ${to} does not touch ${id}`);
    }
    const stride = Math.max(10, length / 60);
    for (let at = stride; at < length; at += stride) {
      const point = path.getPointAtLength(at);
      const crossed = closed.find(([, box]) => depth(point, box) > 1);
      if (crossed) faults.push(`${from} -> ${to} crosses ${crossed[0]}`);
    }
  }
  return { edges: edges.length, open: boxes.size - closed.length, faults: [...new Set(faults)] };
}"""


def _groups_to_open(server, model):
    """Outermost first, until the scene is large."""
    toggled = []
    while True:
        query = urlencode({"model": model, "toggled": "\n".join(toggled)})
        items = json.loads(server.get(f"data/plugin/modelview/graph?{query}"))["items"]
        closed = [item["id"] for item in items if item["kind"] in _GROUPS and not item["open"]]
        more = [name for name in closed if name not in toggled][:8]
        if not more or len(items) > _MOST_CARDS or len(toggled) > _MOST_OPENED:
            return toggled
        toggled += more


def measured_with_groups_open(page, server, model):
    """The numbers of edges and open groups, and each edge that misses its ends or crosses a box."""
    toggled = "\n".join(_groups_to_open(server, model))
    page.goto(address(server, model=model, view="graph", fold="1", toggled=toggled))
    settle(page)
    return page.evaluate(_MEASURE)
