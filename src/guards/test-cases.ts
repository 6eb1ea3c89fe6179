import { LANGUAGES } from "./test-languages.js";

export interface TestCase {
  name: string;
  /** Its statements, by which it is known under another name. */
  body: string[];
  /** How many marks skip it: its own, its groups' and its file's. */
  skips: number;
}

export interface TestFile {
  cases: TestCase[];
  /** How many marks make a test the only one to run. */
  onlies: number;
  /** How many marks skip the whole file. */
  skips: number;
}

/** Lines, from the first attribute to the end of the body. */
interface Span {
  first: number;
  opening: number;
  last: number;
  /** A group has none. */
  name?: string | undefined;
  skips: number;
  parent?: Span | undefined;
}

const NAME = /^\s*(?:(["'`])((?:(?!\1)[^\\]|\\.)*)\1|([\p{L}\p{N}_]+))/u;
/** A longer line is generated, and slow to search. */
const MAX_LINE = 2000;

/** The tests in a file, by patterns and indentation. A test in a comment or a string is none. */
export function testsIn(path: string, source: string): TestFile {
  const language = LANGUAGES.find(({ files }) => files.test(path));
  if (!language) return { cases: [], onlies: 0, skips: 0 };
  const text = source.replace(/^\uFEFF|\r(?=\n)/g, "").replace(new RegExp(`^(.{${MAX_LINE}}).+`, "gm"), "$1");
  const blank = (part: string): string => part.replace(/[^\n]/g, " ");
  const written = text.replace(language.quoted, (all, comment) => (comment ? blank(all) : all)).split("\n");
  const code = text.replace(language.quoted, (all, comment) =>
    comment ? blank(all) : `${all[0]}${blank(all.slice(1, -1))}${all.at(-1)}`,
  );
  const lines = code.split("\n");
  // The lines of a long string may start at the margin, and end nothing.
  const indents = lines.map((line) =>
    /^\s*["'`#]*[\s,;)]*$/.test(line) ? Number.POSITIVE_INFINITY : line.search(/\S/),
  );

  const spans: Span[] = [];
  const innermost: (Span | undefined)[] = [];
  for (const [opening, line] of lines.entries()) {
    const test = language.test.exec(line);
    if (!test && !language.group?.test(line)) continue;
    const first = firstLine(lines, indents, opening);
    if (test && language.attribute?.test(lines.slice(first, opening + 1).join("\n")) === false) continue;
    const rest = test && `${written[opening]?.slice(test.index + test[0].length)} ${written[opening + 1] ?? ""}`;
    const [, , title, word] = NAME.exec(rest ?? "") ?? [];
    const name = test ? (title ?? word ?? "") : undefined;
    const span = {
      first,
      opening,
      last: lastLine(lines, indents, opening),
      name,
      skips: 0,
      parent: innermost[opening],
    };
    spans.push(span);
    for (let at = first; at <= span.last; at++) innermost[at] = span;
  }

  let [at, from] = [0, 0];
  for (const { index } of code.matchAll(language.skip)) {
    at += code.slice(from, index).split("\n").length - 1;
    from = index;
    const span = innermost[at];
    if (span) span.skips++;
  }
  const ofFile = countOf(language.skipFile, text);
  const skipsOf = (span: Span | undefined): number => (span ? span.skips + skipsOf(span.parent) : ofFile);

  const cases = spans.flatMap((span) => {
    if (span.name === undefined) return [];
    const [opening = "", ...rest] = written.slice(span.opening, span.last + 1);
    const { name } = span;
    const isNamedBelow = !opening.includes(name);
    const inline = opening.replace(name, "");
    const statements = rest
      .map((line, index) => (index === 0 ? line.replace(isNamedBelow ? name : "", "") : line).trim())
      .filter((line) => /\w/.test(line) && line !== "end");
    const returnsAtOnce = /^return( 0)?;?$/.test(statements[0] ?? "") ? 1 : 0;
    const body = (statements.length > 0 ? statements : [inline]).map((line) => line.replace(/[\s;"'`]/g, ""));
    return [{ name, body, skips: skipsOf(span) + returnsAtOnce }];
  });
  return { cases, onlies: countOf(language.only, code), skips: ofFile };
}

function countOf(pattern: RegExp | undefined, text: string): number {
  return pattern ? [...text.matchAll(pattern)].length : 0;
}

/** Back over the decorators or attributes, which may each take several lines. */
function firstLine(lines: string[], indents: number[], opening: number): number {
  let first = opening;
  for (let at = opening - 1; at >= 0; at--) {
    const line = lines[at]?.trim() ?? "";
    if ((indents[at] ?? 0) > (indents[opening] ?? 0) || /^[)\]]/.test(line)) continue;
    if (!/^(@(?!test\b)|#\[)/.test(line) || /[{};]$/.test(line)) break;
    first = at;
  }
  return first;
}

function lastLine(lines: string[], indents: number[], opening: number): number {
  let last = opening;
  while (last + 1 < lines.length) {
    const isInside =
      (indents[last + 1] ?? 0) > (indents[opening] ?? 0) || /^\s*([)\]{]|\},)/.test(lines[last + 1] ?? "");
    if (!isInside) break;
    last++;
  }
  return last;
}
