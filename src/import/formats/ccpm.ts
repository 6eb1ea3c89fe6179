import { basename, join } from "node:path";
import { specIn } from "../beside.js";
import { ids, parsed, priorityFrom, record, standingFrom, text } from "../fields.js";
import { splitFields } from "../front-matter.js";
import { paragraphs, splitHeading } from "../markdown.js";
import type { Source, Task, TaskList } from "../model.js";

const fields = record({ name: text, title: text, status: text, priority: text, github: text, dependson: ids });

/** CCPM: a folder with `epic.md`, and a numbered Markdown file for each task. */
export function readCcpm({ path, files, note }: Source): TaskList {
  const tasks: Task[] = [];
  const notes: string[] = [];
  for (const name of files.names(path)) {
    const file = join(path, name);
    if (!/^[^.#~].*\.md$/i.test(name) || /^epic\.md$/i.test(name) || files.isFolder(file)) continue;
    const { fields: given, body } = splitFields(files.text(file));
    if (!isTask(name, given)) {
      notes.push(name);
      continue;
    }
    const task = parsed(fields, given, files.shown(file));
    const id = /^\d+(\.\d+)*[a-z]?(?=[-_. ])/i.exec(name)?.[0] ?? name.slice(0, -3);
    const { heading, rest } = splitHeading(body);
    const named = heading.replace(/^task\b[\s\d#]*:\s*/i, "");
    const title = task.name || task.title || named;
    tasks.push({
      id,
      // Edges may give the number of its issue on GitHub before the file is renamed to that.
      aliases: [name.slice(0, -3), ...(/\/issues\/(\d+)/.exec(task.github)?.slice(1) ?? [])],
      title,
      text: named === title ? rest : body,
      standing: standingFrom(task.status, id, note),
      priority: priorityFrom(task.priority, id, note),
      waitsFor: task.dependson,
    });
  }
  if (notes.length > 0) note(`Left out what is not a task: ${notes.join(", ")}.`);

  const name = basename(path);
  const { heading, rest } = splitHeading(specIn(files, path, "epic.md"));
  const prd = specIn(files, path, `../../prds/${name}.md`, `../../../prds/${name}.md`);
  return {
    name,
    title: heading.replace(/^epic:\s*/i, "") || name,
    intent: paragraphs(rest, prd),
    tasks,
    ordered: false,
  };
}

/** Analyses and progress notes lie beside the tasks, and their names may start with a task's number too. */
function isTask(name: string, given: Record<string, unknown>): boolean {
  if (/^\d+\.md$/i.test(name)) return true;
  if (/^\d+-analysis\.md$/i.test(name) || "issue" in given) return false;
  return "dependson" in given || (/^\d/.test(name) && "name" in given && "status" in given);
}
