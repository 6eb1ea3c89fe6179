// Bundles the CLI and the two libraries, with the parts that they use of each package in `devDependencies`.
// An install is then small, and Node starts sooner, since it has far fewer files to find and link.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build } from "esbuild";

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

// zod is installed only because the public types mention it. Its code is bundled, as every command loads it.
const installed = Object.keys(manifestOf(".").dependencies).filter((name) => name !== "zod");

/** Stands for the way from an output file to dist/, which is known only once the code has been split into files. */
const TO_DIST = "__TO_DIST__";

const adaptSource = {
  name: "adapt-source",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const place = relative("src", path).replace(/\.ts$/, ".js");
      const contents = readFileSync(path, "utf8")
        // Source finds other files from its own place, so this stays what it would be without bundling.
        .replaceAll("import.meta.url", `new URL("${TO_DIST}/${place}", import.meta.url).href`)
        // Only in this form can esbuild leave out the unused parts of zod, such as its translations.
        .replace('import { z } from "zod"', 'import * as z from "zod"');
      return { contents, loader: "ts" };
    });
  },
};

/** Parts of secretlint: its profiler keeps a record of every call for good, and `debug` could print a secret. */
const LEFT_OUT = [
  [/^@secretlint\/profiler$/, "export const secretLintProfiler = { mark() {} };"],
  [/^debug$/, "export default () => () => {};"],
];

const trimSecretlint = {
  name: "trim-secretlint",
  setup({ onResolve, onLoad }) {
    const isInSecretlint = (importer) => importer.includes("@secretlint");
    for (const [filter, contents] of LEFT_OUT) {
      onResolve({ filter }, ({ path, importer }) =>
        isInSecretlint(importer) ? { path, namespace: "left-out" } : undefined,
      );
      onLoad({ filter, namespace: "left-out" }, () => ({ contents }));
    }
    // All that it loads on demand is a large reader of .p12 files, which the guards never call.
    onResolve({ filter: /^\.\// }, ({ path, kind, importer }) =>
      kind === "dynamic-import" && isInSecretlint(importer) ? { path, external: true } : undefined,
    );
  },
};

const { outputFiles, metafile } = await build({
  entryPoints: ["src/cli/main.ts", "src/index.ts", "src/leases/index.ts"],
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  platform: "node",
  target: "node20.12",
  format: "esm",
  external: installed,
  // The output names its input files, and must be the same where node_modules is a link.
  preserveSymlinks: true,
  legalComments: "none",
  plugins: [adaptSource, trimSecretlint],
  metafile: true,
  write: false,
});

/** Bundled CommonJS packages ask `require` for Node's own modules, through a helper that is in one output file. */
const withRequire = (code) =>
  code.replace(
    /^var __require = /m,
    'import { createRequire as __requireFrom } from "node:module";\nconst require = __requireFrom(import.meta.url);\n$&',
  );

for (const { path, text } of outputFiles) {
  mkdirSync(dirname(path), { recursive: true });
  const code = withRequire(text).replaceAll(TO_DIST, relative(dirname(path), "dist") || ".");
  writeFileSync(path, code, { mode: code.startsWith("#!") ? 0o755 : 0o644 });
}

function licenceOf(folder) {
  const { name, version } = manifestOf(folder);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file to ship. Put it in "dependencies".`);
  return [`${name} ${version}`, ...files.map((file) => readFileSync(join(folder, file), "utf8").trim())].join("\n\n");
}

const folders = Object.keys(metafile.inputs).flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const licences = [...new Set(folders)].sort().map(licenceOf);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", `${licences.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
