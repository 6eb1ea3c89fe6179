import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, namesIn, replaceFile, textOf } from "../../files.js";

const SAVED = "refs/heads/saved";
const OBJECT_ID = "(?:[\\da-f]{40}|[\\da-f]{64})";
const LOOSE_REF = new RegExp(`^(${OBJECT_ID}|ref: refs/.+)\\n?$`);
const PACKED_LINE = new RegExp(`^(#.*|\\^${OBJECT_ID}|${OBJECT_ID} refs/.+)\\n$`);
const SHALLOW_LINE = new RegExp(`^${OBJECT_ID}\\n$`);

/** Removes each ref of the repository at `directory` that git cannot read. It gives the names of those that were files. */
export function removeDamagedRefs(directory: string): string[] {
  keepLines(join(directory, "packed-refs"), (line) => PACKED_LINE.test(line));
  keepLines(join(directory, "shallow"), (line) => SHALLOW_LINE.test(line));
  const damaged = looseRefs(directory, "refs").filter((ref) => {
    const text = bytesOf(join(directory, ref))?.toString();
    return text !== undefined && !LOOSE_REF.test(text);
  });
  for (const ref of damaged) rmSync(join(directory, ref), { force: true });
  return damaged;
}

/** Without them, a fetch does not tell the remote that the clone has their commits. */
export function removeTrackingRefs(directory: string): void {
  keepLines(join(directory, "packed-refs"), (line) => !/^\^| refs\/(remotes|tags)\//.test(line));
  for (const ref of ["refs/remotes", "refs/tags"].flatMap((folder) => looseRefs(directory, folder)))
    rmSync(join(directory, ref), { force: true });
}

/** Puts back each `saved/` branch whose reflog has outlived it. When a person deletes a branch, git deletes both. */
export function restoreSavedBranches(directory: string): void {
  for (const name of namesIn(join(directory, "logs", SAVED))) {
    const ref = `${SAVED}/${name}`;
    if (LOOSE_REF.test(textOf(join(directory, ref))) || existsSync(join(directory, `${ref}.lock`))) continue;
    if (!existsSync(join(directory, ref)) && textOf(join(directory, "packed-refs")).includes(` ${ref}\n`)) continue;
    const log = textOf(join(directory, "logs", ref));
    const sha = [...log.matchAll(new RegExp(`^${OBJECT_ID} (${OBJECT_ID}) `, "gm"))].at(-1)?.[1];
    if (sha) replaceFile(join(directory, ref), `${sha}\n`);
  }
}

/** Also the reflog. Git itself may refuse to delete a ref whose commit is gone. */
export function removeRef(directory: string, ref: string): void {
  for (const path of [join(directory, "logs", ref), join(directory, ref)]) rmSync(path, { force: true });
  keepLines(join(directory, "packed-refs"), (line) => !line.endsWith(` ${ref}\n`));
}

/** Links are not followed: in a worktree, they lead to the clone's refs. */
function looseRefs(directory: string, folder: string): string[] {
  if (!existsSync(join(directory, folder))) return [];
  return readdirSync(join(directory, folder), { withFileTypes: true }).flatMap((entry) => {
    const ref = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return looseRefs(directory, ref);
    return entry.isFile() && !/\.(lock|draft)$/.test(ref) ? [ref] : [];
  });
}

function keepLines(path: string, wanted: (line: string) => boolean): void {
  const text = bytesOf(path)?.toString();
  if (text === undefined) return;
  const kept = text
    .split(/(?<=\n)/)
    .filter(wanted)
    .join("");
  if (kept === "") rmSync(path, { force: true });
  else if (kept !== text) replaceFile(path, kept);
}
