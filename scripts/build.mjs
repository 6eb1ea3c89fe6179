// Builds dist/: the type declarations, and then what each scripts/build-*.mjs makes.
// It does nothing if neither the inputs nor dist/ have changed since the last build, so any script may call it.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const RECORD = "node_modules/.cache/build.json";
const INPUTS = [
  "src",
  "scripts",
  "package.json",
  "tsconfig.json",
  "package-lock.json",
  "node_modules/.package-lock.json",
];

function filesIn(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

function digestOf(paths) {
  const hash = createHash("sha256");
  for (const file of paths.flatMap(filesIn)) {
    const content = readFileSync(file);
    hash.update(`${file}\0${content.length}\0`).update(content);
  }
  return hash.digest("hex");
}

function lastBuild() {
  try {
    return JSON.parse(readFileSync(RECORD, "utf8"));
  } catch {
    return undefined;
  }
}

const inputs = digestOf(INPUTS);
const last = lastBuild();
if (last?.inputs === inputs && last.outputs === digestOf(last.files)) {
  for (const file of filesIn("dist")) if (!last.files.includes(file)) rmSync(file);
} else {
  const node = (...args) => execFileSync(process.execPath, args, { stdio: "inherit" });
  rmSync("dist", { recursive: true, force: true });
  node("node_modules/typescript/bin/tsc", "--noCheck", "--emitDeclarationOnly");
  for (const step of filesIn("scripts").filter((file) => /^scripts\/build-.*\.mjs$/.test(file))) node(step);
  const files = filesIn("dist");
  mkdirSync(dirname(RECORD), { recursive: true });
  writeFileSync(RECORD, JSON.stringify({ inputs, files, outputs: digestOf(files) }));
}
