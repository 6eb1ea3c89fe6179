import { DroverError } from "../errors.js";

interface Markdown {
  /** Empty if there is none. */
  frontMatter: string;
  /** The line of the file on which the front matter's YAML starts. */
  firstLine: number;
  body: string;
}

const OPENING = /^\s*-{3,}\s*$/;
const CLOSING = /^ {0,3}(-{3,}|\.{3})\s*$/;
const FIELD = /^\s*["']?(title|blocked[ _-]?by|depends[ _-]?on|priority|labels|files|mode|state|status)["']?\s*[:=]/i;
/** What changes the order of work, and so must not pass for prose. */
const STRAY_FIELD =
  /^\s*(blocked[ _-]?by|depends[_-]?on)\s*[:=]|^\s*labels\s*[:=]\s*\[|^mode:\s*(sprint|waterfall)\s*$/i;

/** Front matter opens the file. It may also follow a title, if it has a field that tells it from two rules. */
export function splitFrontMatter(text: string, source: string): Markdown {
  const lines = text.split("\n");
  const opening = lines.findIndex((line) => OPENING.test(line));
  const closing = lines.findIndex((line, index) => index > opening && CLOSING.test(line));
  const above = lines.slice(0, Math.max(opening, 0)).filter((line) => line.trim());
  const inside = lines.slice(opening + 1, closing);
  if (opening >= 0 && above.length === 0 && closing < 0) {
    const message = `${source}:${opening + 1}: the front matter that starts here never ends.`;
    throw new DroverError("usage", message, 'Add a line "---" after its last key.');
  }
  const underTitle =
    above.length === 1 &&
    !FIELD.test(above[0] ?? "") &&
    /^[\w -]+:/.test(inside.find(Boolean) ?? "") &&
    inside.some((line) => FIELD.test(line));
  if (opening >= 0 && closing >= 0 && (above.length === 0 || underTitle)) {
    const body = [...above, ...lines.slice(closing + 1)].join("\n");
    return { frontMatter: inside.join("\n"), firstLine: opening + 2, body };
  }
  const stray = withoutCode(lines).findIndex((line) => STRAY_FIELD.test(line));
  if (stray >= 0) {
    const message = `${source}:${stray + 1}: this line looks like front matter, but is outside it and would do nothing.`;
    throw new DroverError("usage", message, 'Put it at the top of the file, between two lines "---", or reword it.');
  }
  return { frontMatter: "", firstLine: 1, body: text };
}

/** The title is the given one, else the first heading. A heading on top that only repeats it is dropped. */
export function splitTitle(body: string, given: string | undefined): { title: string | undefined; text: string } {
  const lines = trimmed(body).split("\n");
  const prose = withoutCode(lines);
  const underlined = (index: number): boolean => /^ {0,3}(=+|-{3,})\s*$/.test(prose[index + 1] ?? "");
  const at = prose.findIndex((line, index) => /^ {0,3}#{1,6}\s+\S/.test(line) || (line.trim() && underlined(index)));
  const heading = prose[at]
    ?.replace(/^\s*#+\s/, "")
    .trim()
    .replace(/\s#+$/, "")
    .trim();
  const title = given?.replace(/\s+/g, " ") ?? heading;
  const skipped = at === 0 && heading === title ? (underlined(0) ? 2 : 1) : 0;
  return { title, text: trimmed(lines.slice(skipped).join("\n")) };
}

/** Markdown drops the hashes that end a heading, so a title's own need some more after them. */
export function headingOf(title: string): string {
  return title.endsWith("#") ? `# ${title} #` : `# ${title}`;
}

/** Less what a text file cannot hold: NUL, other line ends, and half of a surrogate pair. */
export function prose(text: string): string {
  return Buffer.from(text).toString().replaceAll("\0", "").replace(/\r\n?/g, "\n").trim();
}

/** Keeps the first line's indent, which in Markdown has a meaning. */
function trimmed(text: string): string {
  return text.slice(text.lastIndexOf("\n", text.search(/\S/)) + 1).trimEnd();
}

/** The same lines, with those of fenced code blocks blank. */
function withoutCode(lines: string[]): string[] {
  let fence: string | undefined;
  return lines.map((line) => {
    const mark = /^ {0,3}(`{3,}|~{3,})/.exec(line)?.[1];
    if (fence === undefined && mark === undefined) return line;
    if (fence === undefined) fence = mark;
    else if (mark?.startsWith(fence)) fence = undefined;
    return "";
  });
}
