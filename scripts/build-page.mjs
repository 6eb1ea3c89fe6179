// Bundles the dashboard's page, so that the package needs none of the page's libraries or tools.
import { readdirSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLED = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib", "marked", "lowlight", "devlop", "highlight.js"];
const licences = BUNDLED.map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((each) => /^license/i.test(each));
  return `${name}\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
});

await build({
  entryPoints: ["src/dashboard/page/main.tsx", "src/dashboard/page/style.css"],
  outdir: "dist/dashboard/page",
  bundle: true,
  minify: true,
  format: "esm",
  legalComments: "none",
  // A browser hashes an inline script after it has turned each line ending into a line feed.
  footer: { js: `/*\n${licences.join("\n").replaceAll("\r", "")}*/` },
});
