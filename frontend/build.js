// Bundles the tab, its layout worker and the report into the Python package, with their licences.
import { readFile, readdir, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "../tb_modelview/server/static";
const options = {
  outdir,
  bundle: true,
  minify: true,
  target: "es2022",
  loader: { ".css": "text" },
};
const { metafile } = await build({
  ...options,
  entryPoints: { index: "src/index.tsx", layout: "src/views/graph/layout/worker.ts" },
  format: "esm",
  metafile: true,
});
// A report holds its script, and so has no address of its own to find routes by.
await build({
  ...options,
  entryPoints: { report: "src/report/main.tsx" },
  format: "iife",
  define: { "import.meta.url": '"report:/"' },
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
