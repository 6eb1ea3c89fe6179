import { boxedTasks, checklist, type Group, itemNumber, linesOf, numbered } from "../checklist.js";
import type { Source, TaskList } from "../model.js";
import type { Line } from "../outline.js";

/** Kiro: `tasks.md`, with tasks numbered `2.` and their children `2.1`. A top-level task is a ticket. */
export function readKiro(source: Source): TaskList {
  const lines = linesOf(source);
  const tasks = boxedTasks(lines);
  const layout = { prefix: "T", specs: ["requirements.md", "bugfix.md"], documents: ["design.md"] };
  return checklist(source, lines, { tasks, groups: topLevelGroups(lines, tasks), ...layout });
}

/** A child belongs to its parent by its number or by its indent: lists have either, or both. */
export function topLevelGroups(lines: Line[], tasks: Set<Line>): Group[] {
  const groups: Group[] = [];
  const byNumber = new Map<string | undefined, Group>();
  let group: Group | undefined;
  /** The last heading, and the text between it and its first task. */
  let above: Line[] = [];
  /** The depth of the parent, for as long as lines are indented below it. */
  let parentDepth: number | undefined;

  const start = (made: Group): Group => {
    groups.push(made);
    byNumber.set(made.number, made);
    return made;
  };

  for (const line of lines) {
    if (line.kind === "heading") [group, above, parentDepth] = [undefined, [], undefined];
    if (parentDepth !== undefined && line.depth <= parentDepth && (line.text || line.box)) parentDepth = undefined;
    if (tasks.has(line)) {
      const [major, minor] = itemNumber(line)?.split(".") ?? [];
      const isIndented = group !== undefined && isBelow(line, group);
      if (!isIndented && minor === undefined) {
        const title = major ? numbered(line.text).title : line.text;
        group = start({ number: major, title, head: line, lines: [] });
        [above, parentDepth] = [[], line.depth];
        continue;
      }
      if (group?.head?.box && group.number === undefined && minor !== undefined) {
        // The parent's number was its bullet, or had no dot after it.
        if (group.title.startsWith(`${major} `)) group.title = numbered(group.title).title;
        group.number = major;
      }
      if (!isIndented && group?.number !== major) {
        // Children with no parent take the title of the heading above them.
        const [head, ...rest] = above[0]?.kind === "heading" ? above : [];
        const title = numbered((head ?? line).text).title;
        group = byNumber.get(major) ?? start({ number: major, title, head, lines: rest });
        above = [];
      }
    }
    const lifted = parentDepth === undefined ? line : { ...line, depth: Math.max(line.depth - parentDepth - 1, 0) };
    (group?.lines ?? above).push(lifted);
  }
  return groups;
}

/** An indent makes a child, unless it is a stray one before the next top-level number. */
function isBelow(line: Line, { head, number, lines }: Group): boolean {
  if (line.depth <= (head?.box ? head.depth : 0)) return false;
  const isNext = itemNumber(line) === String(Number(number) + 1);
  return !isNext || lines.some((other) => other.box && itemNumber(other) === number);
}
