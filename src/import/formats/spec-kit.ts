import { boxedTasks, checklist, linesOf, numbered } from "../checklist.js";
import type { Source, TaskList } from "../model.js";
import type { Line } from "../outline.js";
import { sectionGroups } from "../sections.js";

/** `T001`, also in bold or brackets, or after a mark such as `[P]`. */
export const TASK_ID = /^(?:\[\w{1,5}\] ){0,2}[*_`[]{0,3}(T-?\d{2,5}[a-z]?)(?![a-z\d])/i;

/** A table's edge, or an emoji in place of a box. */
const MARKS = /^(?:[|\p{Extended_Pictographic}✓ ]|\ufe0f){1,8}/u;

/** spec-kit: `tasks.md`, whose phases hold items numbered `T001`. A phase is a ticket. */
export function readSpecKit(source: Source): TaskList {
  const lines = withBoxes(linesOf(source));
  const boxed = boxedTasks(lines);
  const withIds = new Set(lines.filter(isNumberedTask));
  const candidates = new Set([...boxed, ...withIds]);
  // Checklists that judge the list itself have no ids, and stand outside the phases.
  const groups = sectionGroups(lines, candidates).filter(
    ({ number, lines }) => withIds.size === 0 || number !== undefined || lines.some((line) => withIds.has(line)),
  );
  // A box with no id below a task is one of that task's details.
  const isTask = (line: Line): boolean =>
    withIds.has(line) || (boxed.has(line) && (line.depth === 0 || withIds.size === 0));
  const tasks = new Set(groups.flatMap((group) => group.lines.filter(isTask)));
  const documents = ["plan.md", "research.md", "data-model.md", "contracts", "quickstart.md"];
  return checklist(source, lines, { tasks, groups, prefix: "phase-", specs: ["spec.md"], documents });
}

function idOf({ kind, text }: Line): string | undefined {
  return kind === "code" ? undefined : TASK_ID.exec(text.replace(MARKS, ""))?.[1]?.toUpperCase();
}

function isNumberedTask({ box, text }: Line): boolean {
  return box !== undefined && TASK_ID.test(text);
}

/**
 * In some lists a task is a heading or a bold line, `**T001** Add a cart`, with its checks below it. Each gets a box,
 * which is ticked if the line has a tick mark or all of its checks are ticked. Where other tasks do have boxes, such a
 * line must be in a phase, and no detail of another task.
 */
function withBoxes(lines: Line[]): Line[] {
  const boxedIds = lines.filter(isNumberedTask).flatMap((line) => idOf(line) ?? []);
  // T003 is no task beside its parts, T003a and T003b.
  const seen = new Set(boxedIds.flatMap((id) => [id, id.replace(/[A-Z]$/, "")]));
  let phaseDepth: number | undefined;
  const result: Line[] = [];
  let task: { line: Line; checks: number; marked: boolean } | undefined;
  for (const line of lines) {
    const id = idOf(line);
    if (line.kind === "heading" && !id) {
      if (line.depth <= (phaseDepth ?? 0)) phaseDepth = undefined;
      if (numbered(line.text).number) phaseDepth ??= line.depth;
    }
    const isEntry = line.kind === "heading" || (line.depth === 0 && (line.kind === "item" || /^[*|]/.test(line.text)));
    const mayBeTask = boxedIds.length === 0 || (phaseDepth !== undefined && isEntry && !line.box);
    // A second line that starts with an id speaks of that task, as in "T004 blocks T005".
    if (id && mayBeTask && !seen.has(id)) {
      seen.add(id);
      const marked = /✅|✔|✓|\[x\]/i.test(line.text);
      const box = { ticked: marked, optional: false };
      task = { line: { ...line, kind: "item", depth: 0, text: line.text.replace(MARKS, ""), box }, checks: 0, marked };
      result.push(task.line);
      continue;
    }
    if (isNumberedTask(line) || (line.kind === "heading" && (numbered(line.text).number || line.depth <= 3)))
      task = undefined;
    if (task?.line.box && line.box && !task.marked) {
      task.line.box.ticked = line.box.ticked && (task.checks++ === 0 || task.line.box.ticked);
    }
    result.push(task && line.kind !== "heading" ? { ...line, depth: line.depth + 1 } : line);
  }
  return result;
}
