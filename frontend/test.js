// Runs src/**/*.test.ts with Node's test runner. Node 20 reads no TypeScript, so esbuild goes first.
import { spawnSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { build } from "esbuild";

const outdir = await mkdtemp(join(tmpdir(), "modelview-tests-"));
const { metafile } = await build({
  entryPoints: ["src/**/*.test.ts"],
  outdir,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  platform: "node",
  format: "esm",
  sourcemap: "inline",
  metafile: true,
});

const files = Object.keys(metafile.outputs);
const flags = ["--enable-source-maps", "--test", "--test-reporter=spec"];
const { status } = spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit" });
await rm(outdir, { recursive: true });
process.exitCode = status ?? 1;
