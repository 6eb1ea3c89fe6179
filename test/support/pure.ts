import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Signs that test code starts a process or a server, writes to the disk, needs the build, or changes a global. */
const IMPURE =
  /"(execa|playwright-core|node:(child_process|https?|net|os|worker_threads))"|\bdist\/|"package\.json"|\bprocess\.env\b|\bvi\./;

/** The file, and all of test/ that it imports, however indirectly. */
function withImports(file: string, found = new Set<string>()) {
  if (found.has(file) || !file.startsWith("test/") || !existsSync(file)) return found;
  found.add(file);
  for (const [, path] of readFileSync(file, "utf8").matchAll(/^(?!import type).*from "(\.[^"]+)\.js";$/gm)) {
    withImports(join(dirname(file), `${path}.ts`), found);
  }
  return found;
}

/** The test files that run in memory alone. `npm run test:fast` runs these. */
export function pureTests() {
  return readdirSync("test", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".test.ts"))
    .map((file) => join("test", file))
    .filter((file) => ![...withImports(file)].some((part) => IMPURE.test(readFileSync(part, "utf8"))));
}
