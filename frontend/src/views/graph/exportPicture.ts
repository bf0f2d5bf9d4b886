import { save } from "../../host/server";

const MARGIN = 20;
// Within what every browser allows a canvas.
const [LONGEST_SIDE, MOST_PIXELS] = [16000, 100e6];

function saveBlob(blob: Blob, name: string) {
  const url = URL.createObjectURL(blob);
  save(url, name);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Only a browser knows CSS variables, so each element is given these as attributes.
const PAINT = "fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray".split(" ");
const LETTERING = "font-family font-size font-weight paint-order stroke-linejoin".split(" ");
const STYLED = new Map([
  ["g", ["opacity"]],
  ["rect", PAINT],
  ["path", PAINT],
  ["text", [...PAINT, ...LETTERING]],
]);

function setAll(element: Element, attributes: Record<string, string | number>) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

function withStylesWrittenOut(source: SVGSVGElement): SVGSVGElement {
  const svg = source.cloneNode(true) as SVGSVGElement;
  const originals = source.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((copy, index) => {
    const style = getComputedStyle(originals[index] as Element);
    for (const name of STYLED.get(copy.localName) ?? [])
      copy.setAttribute(name, style.getPropertyValue(name));
  });
  for (const name of svg.getAttributeNames()) svg.removeAttribute(name);
  return svg;
}

/** The whole drawing, in the present theme, whatever part of it is on screen. */
export async function exportPicture(source: SVGSVGElement, format: "svg" | "png") {
  const drawn = (source.querySelector(".world") as SVGGElement).getBBox();
  const width = Math.ceil(drawn.width + 2 * MARGIN);
  const height = Math.ceil(drawn.height + 2 * MARGIN);
  const svg = setAll(withStylesWrittenOut(source), {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
  });
  const shift = `translate(${MARGIN - drawn.x} ${MARGIN - drawn.y})`;
  svg.querySelector(".world")?.setAttribute("transform", shift);
  const fill = getComputedStyle(source).backgroundColor;
  svg.prepend(setAll(document.createElementNS(svg.namespaceURI, "rect"), { width, height, fill }));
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
