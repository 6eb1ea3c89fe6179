import { oneLine } from "./words.js";

/** GitHub refuses a body of 65,536 characters. This leaves room for what an adapter adds. */
export const MAX_BODY = 60_000;
const MAX_TITLE = 250;
const MAX_QUOTE = 6_000;

/** U+2060 has no width, and ends a word for the parsers that look for mentions and keywords. */
const JOINER = "\u2060";
const MENTION = /@(?=[\p{L}\p{N}_[])/gu;
/** Linear turns the address of a profile into a mention. */
const PROFILE = /\/(?=profiles\/)/gi;
/** The keywords that close an issue on a forge or in Linear, or reopen one on Gitea, when a reference follows. */
const CLOSING =
  /(?<![a-z])(?:clos|fix|resolv|complet|implement|reopen|linear(?=\s+issue))(?=(?:e|s|es|ed|ing)?(?::?\s+issues?)?[\s:*_`[<>(\\]+(?:https?:|[\w./\\-]{0,200}#|\w{1,20}\\?-\d))/gi;

/** GitLab runs such a line of a description or a comment, as `/close`. It calls that a quick action. */
const COMMAND = /^([ \t]*)\u2060?(?=\/\w+(?:\s|$))/gm;

/** Markdown that looks the same, but pings nobody and closes nothing. */
export function defuse(markdown: string): string {
  return closingNothing(markdown.replaceAll("\0", "").replace(MENTION, `@${JOINER}`).replace(PROFILE, `/${JOINER}`));
}

export function closingNothing(text: string): string {
  return text.replace(CLOSING, (word) => `${word.slice(0, 1)}${JOINER}${word.slice(1)}`);
}

/** Text that looks the same, but of which GitLab runs no line. GitLab drops carriage returns before it looks. */
export function withoutCommands(markdown: string): string {
  return markdown.replaceAll("\r", "").replace(COMMAND, `$1${JOINER}`);
}

export function withCommands(markdown: string): string {
  return markdown.replace(COMMAND, "$1");
}

/** Keeps the start and the end, where a log has its command and its failure. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  const gap = " […] ";
  const half = Math.floor(Math.max(0, max - gap.length) / 2);
  const start = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const end = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return `${start}${gap}${end}`;
}

export function inertBody(markdown: string, max = MAX_BODY): string {
  return clip(defuse(markdown), max);
}

/** Linear ties a pull request to each issue that its title names, and closes them with it. Only a leading id is kept. */
export function inertTitle(text: string): string {
  return clip(
    defuse(oneLine(text, Infinity)).replace(/ .*/, (rest) => rest.replace(/(?<=\w)-(?=\d)/g, `-${JOINER}`)),
    MAX_TITLE,
  );
}

/** Text as one line of Markdown that shows it literally. */
export function literal(text: string): string {
  return escaped(clip(oneLine(text, Infinity), MAX_QUOTE));
}

/** Text as a block quote that shows it literally. Unlike a code fence, it stays whole wherever a body is cut. */
export function blockQuote(text: string): string {
  const lines = clip(text.trim(), MAX_QUOTE).split(/\r\n?|\n/);
  return lines.map((line) => `> ${escaped(line.trim())}`).join("\n");
}

function escaped(line: string): string {
  return line.replace(/[\\`*_[\]<>|~&$]|^[#+=-]/g, "\\$&").replace(/^(\d+)([.)])/, "$1\\$2");
}
