import { defuse } from "./inert.js";

/*
 * Every commit message that Drover writes. A message is first put in plain words, and `conform` then gives it the team's
 * style and sign-off at the moment when the commit is made.
 */

export type CommitStyle = "plain" | "conventional";

export interface CommitRules {
  style: CommitStyle;
  /** `Name <address>`, if commits are signed off. */
  signedOffBy?: string;
}

/** What a commit says of its ticket. Each text is anyone's. */
export interface TicketStory {
  id: string;
  title: string;
  labels: string[];
  /** Why the change is made: the ticket's description, or a review's findings. */
  why: string;
  /** What was changed, in the agent's words. */
  summary: string;
}

/** The limit of @commitlint/config-conventional on every line. */
export const MOST_COLUMNS = 100;
const WRAP_COLUMNS = 72;
const MOST_PART = 1500;
const JOINER = "\u2060";
const TYPES = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test";
const HEADER = new RegExp(`^(${TYPES})(\\([^()]{1,40}\\))?(!?): +(\\S.*)$`, "i");
const SKIP_CI = " [skip ci]";

/** A label, or the first word of a title, that tells the type of a change. */
const TYPE_WORDS: [type: string, word: RegExp][] = [
  ["fix", /^(bug|bugfix|fix|fixes|fixed|fixes-base|hotfix|repair|correct)$/i],
  ["revert", /^revert$/i],
  ["docs", /^(docs?|document|documentation)$/i],
  ["test", /^tests?$/i],
  ["refactor", /^(refactor|rename|extract)$/i],
  ["perf", /^(perf|performance)$/i],
  ["chore", /^(chore|bump|merge|wip)$/i],
];

/** How the subject begins for a step that follows `implement`. */
const FOLLOW_UPS: Record<string, { type: string; lead: string }> = {
  fix: { type: "fix", lead: "Correct" },
  test: { type: "test", lead: "Add tests for" },
  docs: { type: "docs", lead: "Document" },
  resolve: { type: "chore", lead: "Resolve conflicts in" },
};

/** A ticket's work: that of one step or, without a step, all of it as one commit. */
export function ticketMessage(story: TicketStory, style: CommitStyle, step = "implement"): string {
  const title = commitLine(story.title).replace(/\.+$/, "");
  const followUp = FOLLOW_UPS[step];
  const subject = commitLine(followUp ? `${followUp.lead} ${story.id}: ${title}` : `${title} (${story.id})`);
  const typed = style === "conventional" && !HEADER.test(subject);
  const type = followUp?.type ?? typeOf(story.title, story.labels);
  return paragraphs(typed ? `${type}: ${subject}` : subject, ...bodyOf(story));
}

/** The commit that lands a ticket. `from` is the owner of the fork that built it. */
export function mergeMessage(epic: string, story: TicketStory, from?: string): string {
  const subject = commitLine(`Merge ${story.id}${from ? ` from ${from}` : ""}: ${story.title}`);
  return withTicketTrailer(paragraphs(subject, ...bodyOf(story)), epic, story.id);
}

/** By these Drover knows a ticket's commit on the epic branch. Other epics, and all tasks, use the same ids for tickets. */
export function withTicketTrailer(message: string, epic: string, ticket: string): string {
  return paragraphs(message, `Drover-Epic: ${epic}\nDrover-Ticket: ${ticket}`);
}

/** The message in the team's style, and signed off if they do that. One that already is stays as it is. */
export function conform(message: string, { style, signedOffBy }: CommitRules, type = "chore"): string {
  const styled = style === "conventional" ? conventional(message, type) : message;
  const trailer = `Signed-off-by: ${signedOffBy}`;
  if (!signedOffBy || styled.split("\n").includes(trailer)) return styled;
  const last = styled.trimEnd().split("\n\n").slice(1).at(-1);
  const endsInTrailers = last?.split("\n").every((line) => /^[\w-]+: /.test(line));
  return `${styled.trimEnd()}${endsInTrailers ? "\n" : "\n\n"}${trailer}`;
}

export function hasRules({ style, signedOffBy }: CommitRules): boolean {
  return style !== "plain" || signedOffBy !== undefined;
}

/** Only the first line, for a message whose body a program reads. */
export function conformSubject(subject: string, { style }: CommitRules): string {
  return style === "conventional" ? headerOf(subject, "chore").header : subject;
}

/** The type of Conventional Commits that fits a change. */
export function typeOf(title: string, labels: string[] = []): string {
  const words = [...labels, /\p{L}+/u.exec(title)?.[0] ?? ""];
  return words.flatMap((word) => TYPE_WORDS.find(([, pattern]) => pattern.test(word))?.[0] ?? [])[0] ?? "feat";
}

/** A title as one line of a commit message, in which a forge finds no mention and no issue to close. */
export function commitLine(title: string): string {
  return start(inert(title.replace(/[\s\p{Cc}]+/gu, " ").trim()), 200);
}

function bodyOf({ why, summary }: TicketStory): string[] {
  return [why, summary].map((text) => {
    const tidy = text
      .replace(/\r\n?/g, "\n")
      .replace(/[^\P{Cc}\n]|[\u2028\u2029]/gu, " ")
      .trim();
    const kept = tidy.length > MOST_PART ? `${start(tidy, MOST_PART)}…` : tidy;
    const lines = inert(kept)
      .split("\n")
      .flatMap((line) => wrapped(line.trimEnd(), WRAP_COLUMNS));
    return lines
      .map(noTrailer)
      .join("\n")
      .replace(/\n{3,}/g, "\n\n");
  });
}

/** It mentions nobody, closes nothing, and does not turn CI off. */
function inert(text: string): string {
  return skippingNoCi(defuse(text).replace(/(?:[#@]|\bGH-|:\/(?=\/))(?!\u2060)/gi, `$&${JOINER}`));
}

export function skippingNoCi(text: string): string {
  return text.replace(/\[(?=(?:skip|no|ci|actions)[\s_-]+\w+\])|\*(?=NO_CI)|^skip(?=-checks:)/gim, `$&${JOINER}`);
}

/** Git, forges and release tools give a meaning to a line that begins as a trailer does, or as a patch does. */
function noTrailer(line: string): string {
  return line.replace(/^[\s*|]*(?:BREAKING[ -]CHANGES?|[\w-]+(?=\s*:))|^-(?=--)/i, (word) =>
    /^[\s*|]*BREAKING/i.test(word) ? word.replace(/B/i, `$&${JOINER}`) : `${word}${JOINER}`,
  );
}

function conventional(message: string, type: string): string {
  const [first = "", ...rest] = message.trim().split(/\r?\n/);
  const { header, whole } = headerOf(first, type);
  const body = [...(whole ? [] : [first, ""]), ...rest].flatMap((line) => {
    const [kept = "", ...moved] = wrapped(line, MOST_COLUMNS - 1);
    return line.length > MOST_COLUMNS ? [kept, ...moved.map(noTrailer)] : [line];
  });
  return paragraphs(
    header,
    body
      .join("\n")
      .replace(/\n{3,}/g, "\n\n")
      .replace(/^\n+/, "")
      .trimEnd(),
  );
}

function headerOf(line: string, otherwise: string): { header: string; whole: boolean } {
  const tail = line.endsWith(SKIP_CI) ? SKIP_CI : "";
  const plain = line.slice(0, line.length - tail.length).trim();
  const [, type = otherwise, scope = "", breaking = "", subject = plain] = HEADER.exec(plain) ?? [];
  const text = `${type.toLowerCase()}${scope}${breaking}: ${uncapitalised(subject.replace(/[.\s]+$/, "")) || "update"}`;
  const room = MOST_COLUMNS - tail.length;
  const whole = text.length <= room;
  return { header: `${whole ? text : `${start(text, room - 1).trimEnd()}…`}${tail}`, whole };
}

/** A subject may not begin with a capital. A name such as API keeps its spelling, in backticks. */
function uncapitalised(subject: string): string {
  return subject.replace(/^[\p{Lu}\p{Lt}][^\s:,]*/u, (word) => {
    const rest = word.slice(1);
    return rest === rest.toLowerCase() && !/\d/.test(rest) ? word.toLowerCase() : `\`${word}\``;
  });
}

/** Breaks at spaces, and within a word only if that is longer than any line may be. */
function wrapped(line: string, columns: number): string[] {
  const lines: string[] = [];
  let rest = line;
  while (rest.length > columns) {
    const before = rest.lastIndexOf(" ", columns);
    const space = before > 0 && rest.slice(0, before).trim() ? before : rest.indexOf(" ", columns);
    const piece = start(space > 0 ? rest.slice(0, space) : rest, MOST_COLUMNS - 2);
    lines.push(piece.trimEnd());
    rest = rest.slice(piece.length).trimStart();
  }
  return rest || lines.length === 0 ? [...lines, rest] : lines;
}

function start(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

function paragraphs(...parts: string[]): string {
  return parts.filter(Boolean).join("\n\n");
}
