import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Seed } from "../project/watch/contract.js";

const SCRIPT = readFileSync(new URL("page/main.js", import.meta.url), "utf8");
const STYLE = readFileSync(new URL("page/style.css", import.meta.url), "utf8");

function allowed(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** The whole page as one file. Only its own script and style may run, and no string can become markup. */
export function documentOf(seed: Seed): string {
  const policy = [
    "default-src 'none'",
    `script-src ${allowed(SCRIPT)}`,
    `style-src ${allowed(STYLE)}`,
    `connect-src ${seed.exported ? "'none'" : "'self'"}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Drover</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<noscript>This page needs JavaScript. In a terminal, drover status shows the same.</noscript>
<script type="application/json" id="seed">${JSON.stringify(seed).replaceAll("<", "\\u003c")}</script>
<script type="module">${SCRIPT}</script>
</body>
</html>
`;
}
