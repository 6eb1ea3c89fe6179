import { fairShare } from "../fair-share.js";

/** Less than this of an item says nothing. */
const LEAST_SHARE = 200;
const GAP = "\n\n";

/** A fence that the text cannot close: it is longer than any run of backticks inside. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}data\n${text.trimEnd()}\n${fence}`;
}

/** The start of a text, fenced. If there is more, `rest` says where to find it. */
export function fencedStart(text: string, limit: number, rest: string): string {
  if (text.length <= limit) return fenced(text);
  return `${fenced(text.slice(0, limit))}\n\nCut: ${text.length - limit} more characters follow. ${rest}`;
}

/** Both ends of a tool's output, since the first error is near the top and the verdict at the bottom. */
export function fencedEnds(text: string, limit: number, rest: string): string {
  if (text.length <= limit) return fenced(text);
  const head = Math.floor(limit / 4);
  const gap = `Cut: ${text.length - limit} characters are left out here. ${rest}`;
  return [fenced(text.slice(0, head)), gap, fenced(text.slice(head - limit))].join("\n\n");
}

/** A list within a limit. The longest items are shortened first, so that one of them cannot crowd out the others. */
export function fencedList(items: string[], limit: number, rest: string): string {
  const share = Math.max(fairShare(items, limit - GAP.length * items.length), LEAST_SHARE);
  const text = items.map((item) => (item.length > share ? `${item.slice(0, share - 1)}…` : item)).join(GAP);
  if (text.length > limit || items.every(({ length }) => length <= share)) return fencedStart(text, limit, rest);
  return `${fenced(text)}\n\nCut: the items that end in "…" go on. ${rest}`;
}
