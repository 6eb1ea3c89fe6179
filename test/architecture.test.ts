import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const SRC = fileURLToPath(new URL("../src", import.meta.url));
const PAGE = readFileSync(new URL("../docs/architecture.md", import.meta.url), "utf8");
const ROWS = [...PAGE.matchAll(/^\| (`[^|]+)\|/gm)].map(([, cell]) =>
  [...cell.matchAll(/`(.+?)`/g)].map(([, path]) => path),
);

const FILES = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file));

/** Those of types and those that load lazily count too. */
const IMPORTS = new Map(
  FILES.map((file) => {
    const named = readFileSync(join(SRC, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)\.js"/g);
    const stems = [...named].map(([, path]) => join(dirname(file), path));
    return [file, stems.map((stem) => (FILES.includes(`${stem}.ts`) ? `${stem}.ts` : `${stem}.tsx`))];
  }),
);

/** The row with the longest path that holds the file, or -1. */
function rowOf(file: string) {
  const [path] = ROWS.flat()
    .filter((path) => file.startsWith(path))
    .sort((a, b) => b.length - a.length);
  return !path && !file.includes("/") ? ROWS.length - 1 : ROWS.findIndex((row) => row.includes(path));
}

test("the table of the source has a row for every file", () => {
  expect(FILES.filter((file) => rowOf(file) < 0)).toEqual([]);
});

test("imports point down the table", () => {
  const upward = [...IMPORTS].flatMap(([file, imports]) =>
    imports.filter((other) => rowOf(other) < rowOf(file)).map((other) => `${file} → ${other}`),
  );
  expect(upward).toEqual([]);
});

test("no files import each other in a circle", () => {
  const cycles: string[] = [];
  const seen = new Set<string>();
  function visit(file: string, path: string[]) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const other of IMPORTS.get(file) ?? []) visit(other, [...path, file]);
  }
  for (const file of FILES) visit(file, []);
  expect(cycles).toEqual([]);
});

test("every file is imported, or is where a program starts", () => {
  const imported = new Set([...IMPORTS.values()].flat());
  const starts = ["cli/main.ts", "dashboard/page/main.tsx", "index.ts", "leases/index.ts"];
  expect(FILES.filter((file) => !imported.has(file) && !starts.includes(file))).toEqual([]);
});
