import { shortDigest } from "../../src/digest.js";
import { type CodeChange, LINK, type Version } from "../../src/guards/change.js";
import { inspect } from "../../src/guards/inspect.js";
import { objectionsTo } from "../../src/guards/objections.js";
import type { Secret } from "../../src/guards/secret-values.js";
import { DEFAULT_ACTIONS, type GuardSettings } from "../../src/guards/settings.js";

/** A text, or null to delete the file. */
export type Files = Record<string, string | null | { mode: string; text: string; size?: number }>;

export const link = (text: string) => ({ mode: LINK, text });

/** A stand-in, in memory, for the change that `withChange` reads from git. */
export function changeOf(base: Files, ...commits: Files[]): CodeChange {
  const stored = new Map<string, { text: string; size?: number }>();
  const edited = (tree: Map<string, Version>, files: Files) => {
    const next = new Map(tree);
    for (const [path, given] of Object.entries(files)) {
      const file = typeof given === "string" ? { mode: "100644", text: given } : given;
      if (file) stored.set(shortDigest(file.text, 40), file);
      if (file) next.set(path, { mode: file.mode, id: shortDigest(file.text, 40) });
      else next.delete(path);
    }
    return next;
  };
  const diff = (from: Map<string, Version>, to: Map<string, Version>) =>
    [...new Set([...from.keys(), ...to.keys()])]
      .map((path) => ({ path, before: from.get(path), after: to.get(path) }))
      .filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode);
  const trees = [edited(new Map(), base)];
  for (const files of commits) trees.push(edited(trees[trees.length - 1], files));
  const [first, last] = [trees[0], trees[trees.length - 1]];
  const text = (id: string) => stored.get(id)?.text ?? "";
  return {
    files: diff(first, last),
    commits: commits.map((_, n) => ({ id: `commit ${n}`, files: diff(trees[n], trees[n + 1]) })),
    sizeOf: async (id) => stored.get(id)?.size ?? text(id).length,
    textOf: async (version) => version && text(version.id),
    scan: async (id, see) => see(text(id)),
    inBase: async (path) => first.get(path),
    list: async (side) => (side === "base" ? first : last),
    baseHas: async (values) =>
      new Set(values.filter((value) => [...first.values()].some(({ id }) => text(id).includes(value)))),
  };
}

export type Given = Partial<GuardSettings> & { known?: Secret[]; allowed?: string[] };

export async function judged(change: CodeChange, given: Given = {}) {
  const settings = { guards: DEFAULT_ACTIONS, protect: [], verify: "true", files: [], ...given };
  const { findings, trials } = await inspect(change, settings, given.known ?? []);
  return { objections: objectionsTo(findings, settings, given.allowed), trials };
}

/** The reasons that the guards give for one commit. */
export async function reasons(base: Files, commit: Files, given?: Given) {
  return (await judged(changeOf(base, commit), given)).objections.map(({ why }) => why);
}

/** Random-looking letters and digits, so that no file holds a made-up secret whole. */
export function madeUp(length: number, seed = "seed") {
  return Buffer.from(Array.from({ length }, (_, n) => shortDigest(seed + n, 4)).join(""), "hex")
    .toString("base64")
    .replace(/[^A-Za-z\d]/g, "")
    .slice(0, length);
}
