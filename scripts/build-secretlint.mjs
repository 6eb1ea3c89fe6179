// Bundles secretlint: as installed it takes 4 MB, mostly source maps and a reader of .p12 files that the guards never call.
import { readdirSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLED = ["@secretlint/core", "@secretlint/secretlint-rule-preset-recommend", "structured-source", "boundary"];
const licences = BUNDLED.map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
  return `${name}\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
});

/** The profiler keeps a record of every call for as long as the process lives, and `debug` could print a secret. */
const LEFT_OUT = [
  [/^@secretlint\/profiler$/, "export const secretLintProfiler = { mark() {} };"],
  [/^debug$/, "export default () => () => {};"],
];

await build({
  entryPoints: ["src/guards/secretlint-library.ts"],
  outfile: "dist/guards/secretlint-library.js",
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
  footer: { js: `/*\n${licences.join("\n").replaceAll("*/", "")}*/` },
  plugins: [
    {
      name: "leave-out",
      setup(bundler) {
        for (const [filter, contents] of LEFT_OUT) {
          bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: "left-out" }));
          bundler.onLoad({ filter, namespace: "left-out" }, () => ({ contents }));
        }
        // The only file that is loaded on demand is the reader of .p12 files.
        bundler.onResolve({ filter: /^\.\// }, ({ path, kind }) =>
          kind === "dynamic-import" ? { path, external: true } : undefined,
        );
      },
    },
  ],
});
