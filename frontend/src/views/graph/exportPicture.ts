import { save } from "../../host/server";
import graph from "../../styles/graph.css";
import tokens from "../../styles/tokens.css";
import type { Layout } from "./geometry";

const MARGIN = 20;
const LABEL_ROOM = 180;
// Within what every browser allows a canvas.
const [LONGEST_SIDE, MOST_PIXELS] = [16000, 100e6];

function saveBlob(blob: Blob, name: string) {
  const url = URL.createObjectURL(blob);
  save(url, name);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The whole drawing, in the present theme, whatever part of it is on screen. */
export async function exportPicture(source: SVGSVGElement, layout: Layout, format: "svg" | "png") {
  const [width, height] = [layout.width + MARGIN + LABEL_ROOM, layout.height + 2 * MARGIN];
  const svg = source.cloneNode(true) as SVGSVGElement;
  svg.querySelector(".world")?.setAttribute("transform", `translate(${MARGIN} ${MARGIN})`);
  const attributes = {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    class: `drawing ${document.documentElement.className}`,
  };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, String(value));
  svg.prepend(
    Object.assign(document.createElementNS(svg.namespaceURI, "style"), {
      textContent: tokens + graph,
    }),
  );
  const text = new XMLSerializer().serializeToString(svg).replace(/[^\P{Cc}\t\n]/gu, "\ufffd");
  if (format === "svg") return saveBlob(new Blob([text], { type: "image/svg+xml" }), "graph.svg");

  const image = Object.assign(new Image(), {
    src: `data:image/svg+xml,${encodeURIComponent(text)}`,
  });
  await image.decode();
  const scale = Math.min(
    2,
    LONGEST_SIDE / Math.max(width, height),
    Math.sqrt(MOST_PIXELS / width / height),
  );
  const canvas = Object.assign(document.createElement("canvas"), {
    width: width * scale,
    height: height * scale,
  });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => blob && saveBlob(blob, "graph.png"));
}
