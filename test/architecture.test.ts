import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const SRC = fileURLToPath(new URL("../src", import.meta.url));
const FILES = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file));

/** What talks to one kind of outside thing, and knows nothing of epics. */
const SERVICES = ["trackers/", "forges/", "hosting/", "agents/", "prompts/", "workers/", "config/", "leases/", "git/"];
const TOOLS = ["doctor/", "planning/", "demo/", "import/"];
const CORE = ["driver/", "journal/", "epic/"];

/** What each part may import, besides its own files and those that sit in `src/` itself. docs/architecture.md says why. */
const MAY_IMPORT: Record<string, string[]> = {
  "cli/": ["dashboard/", "mcp/", ...TOOLS, "project/", ...SERVICES],
  "dashboard/": ["project/"],
  "mcp/": ["project/", "trackers/"],
  "index.ts": ["project/"],
  "doctor/": ["project/", "adapters/", ...CORE, "guards/", ...SERVICES],
  "planning/": ["project/", "journal/", "epic/", "guards/", ...SERVICES],
  "demo/": ["agents/", "config/", "git/"],
  "project/": ["import/", "adapters/", ...CORE, "guards/", ...SERVICES],
  "import/": ["trackers/", "config/"],
  "adapters/": ["driver/ports.ts", "driver/manifest.ts", "journal/", "epic/", "guards/", ...SERVICES],
  "driver/": ["journal/", "epic/", "guards/", ...SERVICES],
  "journal/": ["epic/"],
  "epic/": ["hosting/services.ts", "guards/", "trackers/", "forges/", "agents/", "prompts/", "config/", "leases/"],
  "trackers/": ["hosting/", "config/"],
  "forges/": ["hosting/", "config/"],
  "hosting/": ["git/"],
  "prompts/": ["agents/", "config/"],
  "agents/": ["workers/", "config/"],
  "workers/": ["agents/kinds.ts", "hosting/services.ts", "git/", "guards/"],
  "config/": ["hosting/", "agents/kinds.ts", "agents/roles.ts", "git/", "guards/"],
  "leases/": ["config/lease-project.ts", "git/"],
  "git/": ["guards/"],
  "guards/": [],
};

/** Each import names a file of the source, or a package. Those of types and those that load lazily count too. */
function importsIn(file: string, text: string) {
  const named = text.matchAll(/^(?:import|export) (type )?(?:[^;"=]*? from )?"([^"]+)";|\bimport\("([^"]+)"\)/gm);
  return [...named].map(([, type, eager, lazy]) => {
    const path = eager ?? lazy;
    const stem = join(dirname(file), path).replace(/\.js$/, "");
    const target = [`${stem}.ts`, `${stem}.tsx`].find((name) => path.startsWith(".") && FILES.includes(name));
    return { target: target ?? path, isSource: target !== undefined, isTypeOnly: type !== undefined };
  });
}

const IMPORTS = new Map(FILES.map((file) => [file, importsIn(file, readFileSync(join(SRC, file), "utf8"))]));
const sourcesOf = (file: string) => (IMPORTS.get(file) ?? []).flatMap((one) => (one.isSource ? one.target : []));
const partOf = (file: string) => Object.keys(MAY_IMPORT).find((part) => file.startsWith(part));

function forbidden(file: string, imports = IMPORTS.get(file) ?? []) {
  const part = partOf(file);
  const allowed = part ? [part, ...MAY_IMPORT[part]] : [];
  return imports
    .filter(({ target, isSource }) => isSource && partOf(target) && !allowed.some((path) => target.startsWith(path)))
    .map(({ target }) => `${file} → ${target}`);
}

/** The chains of imports by which these files load a module that reaches the disk or starts a process. */
function waysOut(files: string[]) {
  const chains = new Map(files.map((file) => [file, file]));
  const found: string[] = [];
  for (const [file, chain] of chains)
    for (const { target, isSource, isTypeOnly } of IMPORTS.get(file) ?? []) {
      if (isTypeOnly) continue;
      if (/^(node:)?(fs|child_process|worker_threads|cluster)(\/|$)/.test(target)) found.push(`${chain} → ${target}`);
      if (isSource && !chains.has(target)) chains.set(target, `${chain} → ${target}`);
    }
  return found;
}

test("every folder is on the list, and in the manual's tree", () => {
  const page = readFileSync(new URL("../docs/architecture.md", import.meta.url), "utf8");
  const folders = new Set(FILES.flatMap((file) => /^[^/]+\//.exec(file) ?? []));
  expect([...folders].filter((folder) => !(folder in MAY_IMPORT && page.includes(folder)))).toEqual([]);
});

test("each folder imports only what the list allows it", () => {
  expect(FILES.flatMap((file) => forbidden(file))).toEqual([]);
});

test.each([
  ["dashboard/server.ts", 'import { drive } from "../driver/drive.js";', "driver/drive.ts"],
  ["dashboard/server.ts", 'import type {\n  Epic,\n} from "../epic/model/state.js";', "epic/model/state.ts"],
  ["cli/log.ts", 'const { Journal } = await import("../journal/journal.js");', "journal/journal.ts"],
  ["index.ts", 'export { notify } from "./adapters/notify.js";', "adapters/notify.ts"],
  ["adapters/notify.ts", 'import { boot } from "../driver/boot.js";', "driver/boot.ts"],
  ["errors.ts", 'import "./git/git.js";', "git/git.ts"],
])("the list refuses %s the line %j", (file, line, target) => {
  expect(forbidden(file, importsIn(file, line))).toEqual([`${file} → ${target}`]);
});

test("the driver, the journal and the rules load nothing that touches the disk or starts a process", () => {
  expect(waysOut(FILES.filter((file) => [...CORE, "guards/"].some((part) => file.startsWith(part))))).toEqual([]);
});

test("a way to the disk is found through other files too", () => {
  expect(waysOut(["adapters/host/disk-room.ts"])).toContain("adapters/host/disk-room.ts → disk.ts → node:fs");
});

test("a forge or tracker reads the environment only for a declared key, or for the proxy", () => {
  const hosted = FILES.filter((file) => /^(forges|trackers|hosting)\//.test(file));
  const readers = hosted.filter((file) => /process\.env|node:process/.test(readFileSync(join(SRC, file), "utf8")));
  expect(readers.sort()).toEqual(["hosting/http.ts", "hosting/key.ts"]);
});

test("driver/ has at most a dozen files of its own", () => {
  expect(FILES.filter((file) => dirname(file) === "driver").length).toBeLessThanOrEqual(12);
});

test("no files import each other in a circle", () => {
  const cycles: string[] = [];
  const seen = new Set<string>();
  function visit(file: string, path: string[]) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const other of sourcesOf(file)) visit(other, [...path, file]);
  }
  for (const file of FILES) visit(file, []);
  expect(cycles).toEqual([]);
});

test("every file is imported, or is where a program starts", () => {
  const imported = new Set(FILES.flatMap(sourcesOf));
  const starts = ["cli/main.ts", "dashboard/page/main.tsx", "index.ts", "leases/index.ts"];
  expect(FILES.filter((file) => !imported.has(file) && !starts.includes(file))).toEqual([]);
});
