import { boxedTasks, checklist, itemNumber, linesOf } from "../checklist.js";
import type { Source, TaskList } from "../model.js";
import { sectionGroups } from "../sections.js";
import { topLevelGroups } from "./kiro.js";

/** OpenSpec: a change's `tasks.md`, whose sections hold small steps. A section is a ticket. */
export function readOpenSpec(source: Source): TaskList {
  const lines = linesOf(source);
  const tasks = boxedTasks(lines);
  const sections = sectionGroups(lines, tasks);
  // With no headings to part them, the steps 1.1 and 2.1 are still in two sections.
  const majors = new Set([...tasks].flatMap((task) => /^(\d+)\./.exec(itemNumber(task) ?? "")?.[1] ?? []));
  const groups = sections.length === 1 && majors.size > 1 ? topLevelGroups(lines, tasks) : sections;
  const layout = { prefix: "T", specs: ["proposal.md"], documents: ["design.md", "specs"] };
  return checklist(source, lines, { tasks, groups, ...layout });
}
