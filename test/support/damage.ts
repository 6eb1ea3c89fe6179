import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { openLeases } from "../../src/leases/index.js";
import type { Project } from "./project.js";

export const HARMS = ["deleted", "emptied", "cut short"] as const;
export type Harm = (typeof HARMS)[number];

/** What a power cut or a person does to a file. A folder is always deleted. */
export function harm(path: string, how: Harm) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  if (how === "deleted" || stats.isDirectory()) return rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  chmodSync(path, 0o600);
  truncateSync(path, how === "emptied" ? 0 : Math.floor(stats.size / 2));
}

/** The files and folders below `root` whose paths from there match. Links are left out. */
export function pathsIn(root: string, pattern: RegExp, folder = ""): string[] {
  if (!existsSync(join(root, folder))) return [];
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = join(folder, entry.name);
    const own = pattern.test(name) && !entry.isSymbolicLink() ? [join(root, name)] : [];
    return entry.isDirectory() ? [...own, ...pathsIn(root, pattern, name)] : own;
  });
}

/** The lease keys in the manifests of a state directory. */
export function keysIn(state: string): { unit: string; key: string }[] {
  return pathsIn(state, /manifest\.spare$/).flatMap((path) => {
    try {
      return JSON.parse(readFileSync(path, "utf8")).keys;
    } catch {
      return [];
    }
  });
}

/** With the keys lost, a successor waits out `driverTtl`. This stands in for that wait. */
export async function expire(project: Project, keys: { unit: string; key: string }[]) {
  const leases = await openLeases(`git+${project.remote}`, { stateDirectory: `${project.root}/soak-state` }).catch(
    () => undefined,
  );
  // A first kill may come before there is a store.
  for (const { unit, key } of keys) {
    await leases?.release({ unit, key }).catch((error) => {
      if (!/no lease store/i.test(error.message)) throw error;
    });
  }
  await leases?.close();
}
