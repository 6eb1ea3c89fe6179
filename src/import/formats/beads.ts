import { z } from "zod";
import { plain } from "../../config/spelling.js";
import { counted } from "../../words.js";
import { bullets, flag, ids, parsed, parseJson, priorityFrom, record, records, standingFrom, text } from "../fields.js";
import { labelLine, paragraphs, titled } from "../markdown.js";
import type { Note, Source, Task, TaskList } from "../model.js";

const link = z.preprocess(
  (given) => (typeof given === "string" ? { id: given } : given),
  // `bd export` writes the first two keys, and `bd show --json` the others.
  record({ dependsonid: text, type: text, id: text, dependencytype: text }),
);

const issue = record({
  id: text,
  title: text,
  description: text,
  design: text,
  acceptancecriteria: text,
  notes: text,
  status: text,
  priority: text,
  type: text,
  issuetype: text,
  labels: ids,
  dependencies: records.pipe(z.array(link)),
  comments: records.pipe(z.array(record({ text }))),
  ephemeral: flag,
  pinned: flag,
  istemplate: flag,
});

type Issue = z.output<typeof issue>;

/** Beads: one JSON record on each line, for the whole project. */
export function readBeads({ path, files, note }: Source): TaskList {
  const [content, shown] = [files.text(path), files.shown(path)];
  const issues = /^\s*\[/.test(content)
    ? parsed(records, parseJson(content, shown), shown).map((given, at) =>
        parsed(issue, given, `${shown}, item ${at + 1}`),
      )
    : content
        .split("\n")
        .flatMap((line, at) =>
          line.trim() ? parsed(issue, parseJson(line, shown, at + 1), `${shown}:${at + 1}`) : [],
        );
  const work = issues.filter(isWork);
  const children = childrenByParent(work);
  if (work.length < issues.length) {
    note(`Left out ${counted(issues.length - work.length, "record")}: deleted issues, messages, templates or notes.`);
  }
  return {
    name: "beads",
    title: "Beads issues",
    intent: "",
    tasks: work.map((one) => taskOf(one, children, note)),
    ordered: false,
  };
}

function isWork({ id, title, status, type, issuetype, ephemeral, pinned, istemplate }: Issue): boolean {
  if (ephemeral || pinned || istemplate || /^(tombstone|pinned)$/i.test(status) || !(id || title)) return false;
  return ![type, issuetype].some((kind) => /^(memory|message|event|agent|role|rig)$/i.test(kind));
}

function linked({ dependencies }: Issue, kind: string): string[] {
  return dependencies
    .filter(({ type, dependencytype }) => plain(type || dependencytype || "blocks") === kind)
    .map((link) => link.dependsonid || link.id);
}

function childrenByParent(issues: Issue[]): Map<string, string[]> {
  const children = new Map<string, string[]>();
  for (const issue of issues)
    for (const parent of linked(issue, "parentchild")) {
      if (!children.has(parent)) children.set(parent, []);
      children.get(parent)?.push(issue.id);
    }
  return children;
}

function standingOf(issue: Issue, note: Note): Task["standing"] {
  const standing = /^hooked$/i.test(issue.status) ? "open" : standingFrom(issue.status, issue.id, note);
  const conditions = linked(issue, "conditionalblocks");
  if (standing !== "open" || conditions.length === 0) return standing;
  note(`${issue.id} is to be done only if ${conditions.join(", ")} fails, so it is on hold.`);
  return "held";
}

function taskOf(issue: Issue, children: Map<string, string[]>, note: Note): Task {
  const { id, title, priority } = issue;
  // A link of the type `waits-for` is to the parent of the issues that are waited for.
  const gathered = linked(issue, "waitsfor").flatMap((parent) => children.get(parent) ?? parent);
  return {
    id,
    title,
    text: paragraphs(
      issue.description,
      titled("Design", issue.design),
      titled("Acceptance", issue.acceptancecriteria),
      titled("Notes", issue.notes),
      titled("Comments", bullets(issue.comments.map((comment) => comment.text))),
      labelLine(issue.labels),
    ),
    standing: standingOf(issue, note),
    priority: priorityFrom(priority, id, note),
    waitsFor: [...linked(issue, "blocks"), ...gathered.filter((other) => other !== id)],
    parent: linked(issue, "parentchild")[0],
  };
}
