import { parsePointer } from "../lfs-pointer.js";
import { type ChangedFile, type CodeChange, type Edit, isFile } from "./change.js";
import type { Finding } from "./finding.js";
import type { Secret } from "./secret-values.js";
import { maskFor } from "./secrets.js";

/**
 * The edits that take what must not be pushed out of the change's last tree, and keep as much else as they can. A secret
 * in a text is masked. Any other file at fault goes back to what the base has.
 */
export async function editsWithout(
  change: CodeChange,
  found: readonly Finding[],
  known: readonly Secret[],
): Promise<Edit[]> {
  const withSecret = new Set(found.flatMap(({ guard, paths }) => (guard === "secrets" ? paths : [])));
  // A finding of too many files names the fullest folder first.
  const bulky = found.flatMap(({ guard, paths }) => (guard === "debris" ? paths.slice(0, 1) : []));
  const maskName = await maskFor("names", change.files.map(({ path }) => path).join("\n"), known, change);
  const edits: Edit[] = [];
  for (const file of change.files.filter(({ after }) => after)) {
    const { path, before } = file;
    const isBulk = bulky.some((name) => name === path || (!before && name.endsWith("/") && path.startsWith(name)));
    if (isBulk || (!before && maskName(path) !== path)) edits.push({ path, to: before });
    else if (withSecret.has(path)) edits.push(await withoutSecret(change, file, known));
  }
  return edits;
}

async function withoutSecret(
  change: CodeChange,
  { path, before, after }: ChangedFile,
  known: readonly Secret[],
): Promise<Edit> {
  const text = isFile(after) ? await change.textOf(after) : undefined;
  if (!after || text === undefined || /[\0\uFFFD]/.test(text)) return { path, to: before };
  const masked = (await maskFor(path, text, known, change))(text);
  if (masked !== text) return { path, to: { mode: after.mode, text: masked } };
  // The secret is in the object of an LFS pointer, or else only in an earlier commit's version of the file.
  return { path, to: parsePointer(Buffer.from(text)) ? before : after };
}
