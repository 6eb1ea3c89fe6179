import { dirname } from "node:path";
import type { z } from "zod";
import { DroverError } from "../../errors.js";
import { meaningOf } from "../../trackers/files-status.js";
import { specIn } from "../beside.js";
import {
  bullets,
  ids,
  MAX_DEPTH,
  parsed,
  parseJson,
  priorityFrom,
  record,
  records,
  respelled,
  standingFrom,
  text,
} from "../fields.js";
import { checkbox, paragraphs, titled } from "../markdown.js";
import type { Note, Source, Task, TaskList } from "../model.js";

const about = record({ projectname: text, description: text }).prefault({});

const tagged = record({ tasks: records, meta: about, metadata: about });

const item = record({
  id: text,
  title: text,
  description: text,
  details: text,
  teststrategy: text,
  acceptancecriteria: text,
  status: text,
  priority: text,
  dependencies: ids,
  subtasks: records,
});

type Item = z.output<typeof item>;

const PRDS = ["../docs/prd.md", "../docs/prd.txt", "../scripts/prd.txt", "../scripts/prd.md", "prd.md", "prd.txt"];

/** Each tag's name and list. A file from before there were tags is one list, `master`. */
export function tagsOf(json: unknown): [name: string, list: unknown][] {
  const isList = (value: unknown): boolean => Array.isArray(respelled(value).tasks);
  if (Array.isArray(json)) return [["master", { tasks: json }]];
  const tags = Object.entries(respelled(json).tags ?? {}).concat(Object.entries(json ?? {}));
  return [...(isList(json) ? [["master", json] as [string, unknown]] : []), ...tags.filter(([, list]) => isList(list))];
}

/** Task Master: `tasks.json`, with a list for each tag. Ids and edges hold only within a tag. */
export function readTaskMaster({ path, files, note, tag }: Source): TaskList {
  const shown = files.shown(path);
  const all = tagsOf(parseJson(files.text(path), shown));
  const names = all.map(([name]) => name).join(", ");
  const chosen = all.filter(([name]) => tag === undefined || name === tag);
  if (tag !== undefined && chosen.length === 0) {
    throw new DroverError("usage", `${shown} has no tag "${tag}".`, `Name one of: ${names}.`);
  }
  if (chosen.length > 1) note(`Read all ${chosen.length} tags: ${names}. --tag reads one alone.`);

  const lists = chosen.map(([name, list]) => ({ name, ...parsed(tagged, list, `${shown}, tag ${name}`) }));
  const tasks = lists.flatMap(({ name, tasks }) => {
    const prefix = lists.length === 1 || /^master$/i.test(name) ? "" : `${name}-`;
    const where = (at: number): string => `${shown}, tag ${name}, task ${at + 1}`;
    const items = tasks.map((given, at) => parsed(item, given, where(at)));
    const known = new Set(items.map(({ id }) => id));
    // "4.2" is a subtask of 4, and so a part of that ticket.
    const ticketOf = (id: string): string => prefix + (known.has(id) ? id : id.split(".")[0]);
    return items.map((one, at) => taskOf(one, one.id && prefix + one.id, ticketOf, where(at), note));
  });
  const [first] = lists;
  return {
    name: tag ?? "taskmaster",
    title: tag ?? (first?.meta.projectname || first?.metadata.projectname || "Task Master tasks"),
    intent: specIn(files, dirname(path), ...PRDS) || first?.meta.description || first?.metadata.description || "",
    tasks,
    ordered: false,
  };
}

function taskOf(task: Item, id: string, ticketOf: (id: string) => string, where: string, note: Note): Task {
  const waitsFor = task.dependencies.map(ticketOf);

  function checklist(parent: Item, number: string, depth: number): string {
    if (depth > MAX_DEPTH) {
      throw new DroverError("usage", `${where}: subtasks nest past the limit of ${MAX_DEPTH} levels.`, "Flatten them.");
    }
    const subtasks = parent.subtasks.map((given, at) =>
      parsed(item, typeof given === "string" ? { title: given } : given, `${where}, subtask ${at + 1}`),
    );
    const siblings = new Set(subtasks.map((subtask) => subtask.id));
    const full = (id: string): string => (siblings.has(id) && !id.includes(".") ? `${number}.${id}` : id);
    const lines = subtasks.map((subtask) => {
      const after = subtask.dependencies.map(full);
      const standing = meaningOf(subtask.status) ?? "open";
      if (standing === "open") waitsFor.push(...after.map(ticketOf).filter((other) => other !== id));
      const remarks = [
        after.length > 0 && `after ${after.join(", ")}`,
        /held|cancelled/.test(standing) && subtask.status,
      ];
      const head = [subtask.id && full(subtask.id), subtask.title, ...remarks.map((remark) => remark && `(${remark})`)];
      const tests = subtask.teststrategy && `To test it: ${subtask.teststrategy}`;
      const below = checklist(subtask, full(subtask.id), depth + 1);
      const title = checkbox(standing === "done", head.filter(Boolean).join(" "));
      return paragraphs(title, subtask.description, subtask.details, subtask.acceptancecriteria, tests, below);
    });
    return bullets(lines);
  }

  return {
    id,
    title: task.title,
    text: paragraphs(
      task.description,
      titled("Details", task.details),
      titled("Subtasks", checklist(task, task.id, 0)),
      titled("Acceptance", paragraphs(task.acceptancecriteria, task.teststrategy)),
    ),
    standing: standingFrom(task.status, id, note),
    priority: priorityFrom(task.priority, id, note),
    waitsFor,
  };
}
