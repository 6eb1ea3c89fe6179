import { basename, dirname } from "node:path";
import { specIn } from "../beside.js";
import {
  flag,
  ids,
  parsed,
  parseJson,
  priorityFrom,
  record,
  records,
  respelled,
  standingFrom,
  text,
} from "../fields.js";
import { paragraphs, titled } from "../markdown.js";
import type { Source, Task, TaskList } from "../model.js";

const prd = record({ project: text, name: text, branchname: text, description: text });

const story = record({
  id: text,
  title: text,
  description: text,
  acceptancecriteria: text,
  acceptance: text,
  steps: text,
  notes: text,
  priority: text,
  passes: flag,
  status: text,
  dependson: ids,
  dependencies: ids,
  blockedby: ids,
});

/** The stories of a `prd.json`, under any of the keys that Ralph's versions use. */
export function storiesOf(json: unknown): unknown {
  const { userstories, stories, features, tasks } = respelled(json);
  return Array.isArray(json) ? json : (userstories ?? stories ?? features ?? tasks);
}

/** Ralph: `prd.json`, whose stories are done one at a time, by priority. */
export function readRalph({ path, files, note }: Source): TaskList {
  const shown = files.shown(path);
  const json = parseJson(files.text(path), shown);
  const { project, name, branchname, description } = parsed(prd, respelled(json), shown);
  const tasks = parsed(records, storiesOf(json), `${shown}, its stories`).map((given, at): Task => {
    const one = parsed(story, given, `${shown}, story ${at + 1}`);
    const id = one.id || `T${at + 1}`;
    const checks = paragraphs(one.acceptancecriteria, one.acceptance, one.steps);
    return {
      id,
      title: one.title || one.description,
      text: paragraphs(one.description, titled("Acceptance", checks), titled("Notes", one.notes)),
      standing: one.passes ? "done" : standingFrom(one.status, id, note),
      priority: priorityFrom(one.priority, id, note),
      waitsFor: [...one.dependson, ...one.dependencies, ...one.blockedby],
    };
  });
  const rank = ({ priority }: Task): number => priority ?? Number.MAX_VALUE;
  const feature = basename(branchname);
  const folder = dirname(path);
  const written = ["tasks", "../tasks", "../../tasks"].map((way) => `${way}/prd-${feature}.md`);
  return {
    name: feature || "ralph",
    title: [project || name, feature].filter(Boolean).join(": ") || "Ralph's stories",
    intent: paragraphs(description, specIn(files, folder, ...written, "prd.md")),
    tasks: tasks.toSorted((a, b) => rank(a) - rank(b)),
    ordered: tasks.every(({ waitsFor }) => waitsFor.length === 0),
  };
}
