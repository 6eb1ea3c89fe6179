import { fairShare } from "../../fair-share.js";
import { GitError } from "../../git/errors.js";
import type { Git } from "../../git/git.js";
import { isSource } from "../../source-files.js";
import { generatedAmong } from "./generated-files.js";

/** In characters. The list has room of its own, for some thousands of files. */
const ROOM = { list: 150_000, patches: 46_000, line: 1_000 };
/** With more patches than this, each would be too short to say anything. */
const MOST_PATCHES = 100;
/** A file with more changed lines is read by itself, so that only its start is held in memory. */
const LARGE_LINES = 5_000;
const MOST_READ_ALONE = 20;
const BATCH_BYTES = 2 ** 24;
const CUT = "[The rest of this file's change is cut.]\n";
const ESCAPES: Record<string, string> = {
  "\x07": "a",
  "\b": "b",
  "\t": "t",
  "\n": "n",
  "\v": "v",
  "\f": "f",
  "\r": "r",
};

export interface Changed {
  path: string;
  /** Its earlier name, which differs only after a rename. */
  old: string;
  /** Null if git takes it for binary. */
  lines: { added: number; removed: number } | null;
  /** Why it is not worth reading, such as `lockfile` or `binary`. */
  generated: string | undefined;
}

/** A change as a reviewer should read it: every file by name, then the patches, with source first and a fair share each. */
export async function readableDiff(git: Git, from: string, to: string): Promise<string> {
  const ordered = await changedFiles(git, from, to);
  const patches = await patchesOf(git, [from, to], ordered.filter((file) => !file.generated).slice(0, MOST_PATCHES));

  const list = ordered.map((file) => {
    const name = file.old === file.path ? quoted(file.path) : `${quoted(file.old)} => ${quoted(file.path)}`;
    const size = file.lines ? ` +${file.lines.added} -${file.lines.removed}` : "";
    return `${name} |${size}${patches.has(file) ? "" : ` (${file.generated ?? "no room"}: not shown)`}\n`;
  });
  const share = fairShare([...patches.values()], ROOM.patches);
  const shown = [...patches.values()].map((patch) => cutPatch(patch, share));
  return [within(list), shown.join("")].filter(Boolean).join("\n");
}

export function cutPatch(patch: string, most: number): string {
  return patch.length > most ? `${patch.slice(0, patch.lastIndexOf("\n", most - CUT.length) + 1)}${CUT}` : patch;
}

function within(list: string[]): string {
  let room = ROOM.list;
  const over = list.findIndex(({ length }) => {
    room -= length;
    return room < 0;
  });
  return over < 0
    ? list.join("")
    : `${list.slice(0, over).join("")}[${list.length - over} more files are not listed.]\n`;
}

/** Source comes first, and what is generated last. */
export async function changedFiles(git: Git, from: string, to: string): Promise<Changed[]> {
  const listing = await git.run(["diff-tree", "-r", "-z", "--numstat", "--find-renames", from, to, "--"]);
  const found = [...listing.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
    ([, added, removed, old, path = ""]) => ({
      path,
      old: old ?? path,
      lines: added === "-" ? null : { added: Number(added), removed: Number(removed) },
    }),
  );
  const kinds = await generatedAmong(
    git,
    from,
    found.map(({ path }) => path),
  );
  const rank = ({ generated, path }: Changed): number => (generated ? 2 : isSource(path) ? 0 : 1);
  // One NUL makes git call a file binary, and must not hide code.
  return found
    .map((file) => ({
      ...file,
      generated: kinds.get(file.path) ?? (file.lines || isSource(file.path) ? undefined : "binary"),
    }))
    .sort((a, b) => rank(a) - rank(b));
}

/** In the order of `files`. */
export async function patchesOf(git: Git, range: string[], files: Changed[]): Promise<Map<Changed, string>> {
  const read = async (some: Changed[], maxBytes: number): Promise<string[]> => {
    if (some.length === 0) return [];
    const options = ["-c", "core.quotePath=false", "--literal-pathspecs"];
    const names = some.flatMap(({ old, path }) => [old, path]);
    const args = ["diff-tree", "--patch", "--text", "--find-renames", ...range, "--", ...names];
    const result = await git.attempt([...options, ...args], { maxBytes });
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result.stdout.toString().split(/(?<=\n)(?=diff --git )/);
  };
  const isSmall = ({ lines }: Changed): boolean => !!lines && lines.added + lines.removed <= LARGE_LINES;
  const batch = await read(files.filter(isSmall), BATCH_BYTES);
  const patches = new Map<Changed, string>();
  let readAlone = 0;
  for (const file of files) {
    const header = `diff --git ${quoted(`a/${file.old}`)} ${quoted(`b/${file.path}`)}\n`;
    let parts = batch.filter((part) => part.startsWith(header));
    if (parts.length === 0 && readAlone++ < MOST_READ_ALONE) parts = await read([file], 4 * ROOM.patches);
    const lines = parts.join("").replaceAll("\0", "␀").split("\n");
    const patch = lines.map((line) => (line.length > ROOM.line ? `${line.slice(0, ROOM.line)} [line cut]` : line));
    if (lines.length > 1) patches.set(file, `${patch.join("\n").replace(/\n$/, "")}\n`);
  }
  return patches;
}

/** As git writes a name, when it leaves the letters of every script alone. */
function quoted(name: string): string {
  const escaped = name.replace(/["\\]|[^ -~\u0080-\uffff]/g, (character) => {
    const octal = character.charCodeAt(0).toString(8).padStart(3, "0");
    return `\\${/["\\]/.test(character) ? character : (ESCAPES[character] ?? octal)}`;
  });
  return escaped === name ? name : `"${escaped}"`;
}
