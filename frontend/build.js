// Bundles the tab and its layout worker into the Python package, with the licences of what they hold.
import { readFile, readdir, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "../tb_modelview/server/static";
const { metafile } = await build({
  entryPoints: { index: "src/index.tsx", layout: "src/views/graph/layout/worker.ts" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".css": "text" },
  metafile: true,
});

const packageOf = (input) => input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0];
const folders = new Set(Object.keys(metafile.inputs).map(packageOf).filter(Boolean));
// dagre's own build has graphlib inside it.
folders.add("node_modules/@dagrejs/graphlib");
const notices = [];
for (const folder of [...folders].sort()) {
  const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
  const text = await readFile(`${folder}/${licence}`, "utf8");
  notices.push(`${folder.replace("node_modules/", "")}\n\n${text.trim()}\n`);
}
await writeFile(`${outdir}/THIRD_PARTY_NOTICES.txt`, notices.join(`\n${"-".repeat(72)}\n\n`));
