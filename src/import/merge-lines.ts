import { shortDigest } from "../digest.js";

/** Past this many pairs of lines, all that lies between the first and the last change counts as one change. */
const MAX_PAIRS = 4_000_000;

/** The lines `from` up to `to` of the earlier text have become `lines`. */
interface Change {
  from: number;
  to: number;
  lines: string[];
}

/** All that a merge needs of the earlier text. Spaces at the end of a line make no difference. */
export function digestsOf(lines: string[]): string[] {
  return lines.map((line) => shortDigest(line.trimEnd(), 8));
}

/**
 * Applies the source's changes since `base` to a person's copy. Unlike git, it takes changes to neighbouring lines,
 * which in a checklist are the usual case. Where both changed a line, the person's stays and the source's is `refused`.
 */
export function mergeLines(
  base: string[],
  edited: string[],
  source: string[],
): { lines: string[]; refused: string[][] } {
  const edits = changes(base, edited);
  const lines = [...edited];
  const refused: string[][] = [];
  for (const change of changes(base, source).toReversed()) {
    const isSame = (edit: Change): boolean =>
      edit.from === change.from && edit.to === change.to && edit.lines.join("\n") === change.lines.join("\n");
    if (edits.some(isSame)) continue;
    if (edits.some((edit) => edit.from < change.to && change.from < edit.to)) {
      refused.unshift(change.lines);
      continue;
    }
    // What a person adds at the same place comes after what the source adds.
    const above = edits.filter(({ from, to }) => to <= change.from && (from < change.from || change.to > from));
    const shift = above.reduce((sum, edit) => sum + edit.lines.length - (edit.to - edit.from), 0);
    const after = lines.splice(change.from + shift).slice(change.to - change.from);
    for (const line of [...change.lines, ...after]) lines.push(line);
  }
  return { lines, refused };
}

/** By the longest common subsequence, in order. */
function changes(base: string[], lines: string[]): Change[] {
  const now = digestsOf(lines);
  let [start, baseEnd, end] = [0, base.length, now.length];
  while (start < baseEnd && start < end && base[start] === now[start]) start++;
  while (start < baseEnd && start < end && base[baseEnd - 1] === now[end - 1]) [baseEnd, end] = [baseEnd - 1, end - 1];
  if ((baseEnd - start) * (end - start) > MAX_PAIRS)
    return [{ from: start, to: baseEnd, lines: lines.slice(start, end) }];

  const width = end - start + 1;
  const table = new Uint16Array((baseEnd - start + 1) * width);
  const common = (i: number, j: number): number => table[(i - start) * width + j - start] ?? 0;
  for (let i = baseEnd - 1; i >= start; i--) {
    for (let j = end - 1; j >= start; j--) {
      const length = base[i] === now[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
      table[(i - start) * width + j - start] = length;
    }
  }

  const found: Change[] = [];
  for (let [i, j] = [start, start]; i < baseEnd || j < end; [i, j] = [i + 1, j + 1]) {
    const [from, first] = [i, j];
    while ((i < baseEnd || j < end) && !(i < baseEnd && j < end && base[i] === now[j])) {
      if (j === end || (i < baseEnd && common(i + 1, j) >= common(i, j + 1))) i++;
      else j++;
    }
    found.push(...lineByLine({ from, to: i, lines: lines.slice(first, j) }));
  }
  return found;
}

/** Lines that are replaced one for one are so many changes, so that a clash on one does not hold back the others. */
function lineByLine(change: Change): Change[] {
  const { from, to, lines } = change;
  if (to - from !== lines.length) return [change];
  return lines.map((line, offset) => ({ from: from + offset, to: from + offset + 1, lines: [line] }));
}
