import { shortDigest } from "../../digest.js";
import type { Comment, Issue, Note } from "./contract.js";

/**
 * The last line of all that Drover writes: the key that names it, and a digest of what it said. Linear shows HTML
 * comments and rewrites Markdown, but keeps inline code as it is.
 */
interface Stamp {
  key: string;
  digest: string;
}

export const CANON_KEY = "canon";

const STAMP = /^`drover:1 (\S+) ([0-9a-f]{8})`$/;

export function digestOf(text: string): string {
  return shortDigest(text, 8);
}

export function stampLine({ key, digest }: Stamp): string {
  return `\`drover:1 ${encodeURIComponent(key).replaceAll("%2F", "/")} ${digest}\``;
}

export function parseStamp(line: string): Stamp | undefined {
  const [, key, digest] = STAMP.exec(line.trim()) ?? [];
  return key && digest ? { key: new URLSearchParams(`key=${key}`).get("key") ?? key, digest } : undefined;
}

/** Anyone can type a stamp, so it counts only from those who may steer the epic. */
export function stampOf(comment: Pick<Comment, "body" | "trusted">): Stamp | undefined {
  const body = comment.body.trimEnd();
  return comment.trusted ? parseStamp(body.slice(body.lastIndexOf("\n") + 1)) : undefined;
}

/** The key of a ticket that Drover made. People may write below its stamp. */
export function keyOf(issue: Pick<Issue, "description">): string | undefined {
  return issue.description
    .split("\n")
    .map(parseStamp)
    .find((stamp) => stamp && stamp.key !== CANON_KEY)?.key;
}

export function commentFor(issue: Pick<Issue, "comments">, key: string): Comment | undefined {
  return issue.comments.findLast((comment) => stampOf(comment)?.key === key);
}

/** Whether the latest comment under the key of this stamped text says the same. */
export function hasCopy(comments: Comment[], text: string): boolean {
  const stamp = stampOf({ body: text, trusted: true });
  const found = stamp && commentFor({ comments }, stamp.key);
  return found !== undefined && stampOf(found)?.digest === stamp?.digest;
}

export function isPosted(issue: Issue, note: Note): boolean {
  const comment = commentFor(issue, note.key);
  return comment !== undefined && stampOf(comment)?.digest === digestOf(note.body);
}
