import { basename, dirname, join } from "node:path";
import { plain } from "../../config/spelling.js";
import { meaningOf } from "../../trackers/files-status.js";
import { counted } from "../../words.js";
import { existing } from "../beside.js";
import { ids, parsed, priorityFrom, record, standingFrom, text } from "../fields.js";
import { splitFields } from "../front-matter.js";
import { labelLine, paragraphs, splitHeading } from "../markdown.js";
import type { Files, Source, Task, TaskList } from "../model.js";

/** As in `task-12.1 - Add-a-cart.md`. The prefix is a setting. */
export const TASK_FILE = /^(\p{L}[\p{L}\p{N}_-]*-\d+(?:\.\d+)*) - (.*)\.md$/iu;

const settings = record({ projectname: text, statuses: ids });

const fields = record({
  id: text,
  title: text,
  status: text,
  priority: text,
  labels: ids,
  dependencies: ids,
  parenttaskid: text,
  parent: text,
  references: ids,
  documentation: ids,
});

/** Backlog.md: a Markdown file for each task, in `tasks/` and `completed/`. */
export function readBacklog(source: Source): TaskList {
  const { path, files, note } = source;
  const config = existing(files, path, "config.yml", "config.yaml", "../backlog.config.yml");
  const given = config ? splitFields(`---\n${files.text(config).replace(/^---\n/, "")}\n---`).fields : {};
  const { projectname, statuses } = parsed(settings, given, files.shown(config ?? path));

  const filesOf = (way: string): string[] => markdownIn(files, existing(files, path, way));
  const current = existing(files, path, "tasks", "completed") ? filesOf("tasks") : markdownIn(files, path);
  const last = statuses.at(-1);
  const tasks = [
    ...current.flatMap((file) => readTask(source, file, last, false)),
    ...filesOf("completed").flatMap((file) => readTask(source, file, last, true)),
  ];
  if (last && !meaningOf(last)) note(`Tasks in "${last}" count as done, since that is the board's last column.`);
  for (const way of ["drafts", "archive/tasks"]) {
    const count = filesOf(way).length;
    if (count > 0) note(`Left out ${counted(count, "file")} in ${way}/, as Backlog.md leaves them off its board.`);
  }
  return { name: "backlog", title: projectname || "Backlog", intent: "", tasks, ordered: false };
}

function markdownIn(files: Files, folder: string | undefined, depth = 0): string[] {
  if (folder === undefined || depth > 2) return [];
  return files.names(folder).flatMap((name) => {
    const path = join(folder, name);
    if (/^[.#~]|^readme\.md$/i.test(name)) return [];
    if (files.isFolder(path)) return markdownIn(files, path, depth + 1);
    return /\.md$/i.test(name) ? [path] : [];
  });
}

function readTask({ files, note }: Source, file: string, lastStatus: string | undefined, completed: boolean): Task[] {
  const { fields: given, body } = splitFields(files.text(file));
  const task = parsed(fields, given, files.shown(file));
  const [, idInName = "", titleInName = ""] = TASK_FILE.exec(basename(file)) ?? [];
  const id = task.id || idInName || (task.status && basename(file).slice(0, -3));
  if (!id || /^(doc|decision)-/i.test(id)) {
    note(`Left out ${basename(dirname(file))}/${basename(file)}, which is not a task.`);
    return [];
  }
  // A board's own columns may have any names, and the last one is for finished work.
  const inLastColumn = lastStatus !== undefined && plain(task.status) === plain(lastStatus);
  const meaning = meaningOf(task.status);
  const done = completed ? meaning !== "cancelled" : inLastColumn && meaning === undefined;
  const number = /[\d.]{1,40}$/.exec(id)?.[0];
  const links = [...task.references, ...task.documentation];
  const prose = body
    .replace(/^<!-- [A-Z_:]+:(BEGIN|END) -->[ \t]*\n?/gm, "")
    .replace(/^([ \t]*[-*+] \[[ xX]\]) #\d+ /gm, "$1 ");
  return [
    {
      id,
      // Edges keep the old prefix when a project changes it.
      aliases: number ? [number, `task-${number}`] : [],
      title: task.title || splitHeading(body).heading || titleInName.replaceAll("-", " "),
      text: paragraphs(prose.trim(), links.length > 0 ? `See also: ${links.join(", ")}` : "", labelLine(task.labels)),
      standing: done ? "done" : standingFrom(task.status, id, note),
      priority: priorityFrom(task.priority, id, note),
      waitsFor: task.dependencies,
      parent: task.parenttaskid || task.parent,
    },
  ];
}
