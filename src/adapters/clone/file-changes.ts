import { fairShare } from "../../fair-share.js";
import type { Git } from "../../git/git.js";
import { type Changed, changedFiles, cutPatch, patchesOf } from "./readable-diff.js";

/** In characters, and in files. Generated files have room of their own, so that they push nothing out. */
const ROOM = { written: { patches: 300_000, files: 300 }, generated: { patches: 40_000, files: 10 } };

/** A change as a person reads it, file by file, with source first. `patch` is null where there was no room. */
export async function fileChanges(git: Git, from: string, to: string): Promise<(Changed & { patch: string | null })[]> {
  const files = await changedFiles(git, from, to);
  const patches = new Map<Changed, string>();
  for (const [kind, room] of Object.entries(ROOM)) {
    const some = files.filter(({ generated }) => generated !== "binary" && !!generated === (kind === "generated"));
    const whole = await patchesOf(git, [from, to], some.slice(0, room.files));
    const share = fairShare([...whole.values()], room.patches);
    for (const [file, patch] of whole) patches.set(file, cutPatch(patch, share));
  }
  return files.map((file) => ({ ...file, patch: patches.get(file) ?? null }));
}
