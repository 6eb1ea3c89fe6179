import { type Group, numbered } from "./checklist.js";
import type { Line } from "./outline.js";

interface Section {
  head?: Line;
  /** Those above its first subsection. */
  lines: Line[];
  children: Section[];
}

/**
 * The sections that are tickets. They are found by the document's shape and numbering, since headings come in any
 * language and at any level: a title or a heading such as "Tasks" is looked through, and a phase is kept whole.
 */
export function sectionGroups(lines: Line[], tasks: Set<Line>): Group[] {
  const hasOwnTasks = (section: Section): boolean => section.lines.some((line) => tasks.has(line));
  const hasTasks = (section: Section): boolean => hasOwnTasks(section) || section.children.some(hasTasks);
  const numberOf = ({ head }: Section): string | undefined => numbered(head?.text ?? "").number;

  function groupsOf(section: Section, alone: boolean): Group[] {
    const parts = section.children.filter(hasTasks);
    const numbers = parts.flatMap((part) => numberOf(part) ?? []);
    const isWrapper = numberOf(section)
      ? alone && numbers.some((number) => !number.includes("."))
      : alone || numbers.length > 0;
    const { head } = section;
    const group = (lines: Line[]): Group => ({ ...numbered(head?.text ?? "Tasks"), head, lines });
    if (parts.length === 0 || !isWrapper) return [group(below(section))];
    const own = hasOwnTasks(section) ? [group(section.lines)] : [];
    return [...own, ...parts.flatMap((part) => groupsOf(part, parts.length + own.length === 1))];
  }

  return tasks.size > 0 ? groupsOf(treeOf(lines), true) : [];
}

function treeOf(lines: Line[]): Section {
  const root: Section = { lines: [], children: [] };
  let open: Section[] = [];
  for (const line of lines) {
    if (line.kind === "heading") {
      const section = { head: line, lines: [], children: [] };
      open = open.filter(({ head }) => (head?.depth ?? 0) < line.depth);
      (open.at(-1) ?? root).children.push(section);
      open.push(section);
    } else (open.at(-1) ?? root).lines.push(line);
  }
  return root;
}

function below({ lines, children }: Section): Line[] {
  return [...lines, ...children.flatMap((child) => [...(child.head ? [child.head] : []), ...below(child)])];
}
