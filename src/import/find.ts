import { basename, dirname, join, sep } from "node:path";
import { existing } from "./beside.js";
import { itemNumber } from "./checklist.js";
import { isRecord, respelled } from "./fields.js";
import { TASK_FILE } from "./formats/backlog.js";
import { storiesOf } from "./formats/ralph.js";
import { TASK_ID } from "./formats/spec-kit.js";
import { tagsOf } from "./formats/taskmaster.js";
import { splitFields } from "./front-matter.js";
import type { Files, Format } from "./model.js";
import { outline } from "./outline.js";

export interface Found {
  format: Format;
  path: string;
}

const LIST_FILES = ["tasks.md", "tasks.json", "tasks/tasks.json", "prd.json", "issues.jsonl", "beads.jsonl"];
/** The folders that lead from a project's root to where these tools keep their lists. */
const ON_THE_WAY =
  /^(\.?backlog|\.taskmaster|\.beads|\.claude|\.kiro|\.?specs|\.specify|openspec|scripts|\.?ralph|epics|changes)$/i;
/** Each folder in one of these is a list. */
const OF_LISTS = /^(\.?specs|epics|changes)$/i;

/** The lists that a path stands for: a list itself, a file or folder of one, or a folder that holds several. */
export function listsAt(files: Files, path: string): Found[] {
  if (files.isFolder(path)) return listsUnder(files, path, 0);
  const folder = dirname(path);
  const isPart = /^(epic|spec|plan|requirements|design|proposal|\d+)\.md$|^config\.ya?ml$/i.test(basename(path));
  const whole = isPart || TASK_FILE.test(basename(path)) ? listsIn(files, folder) : [];
  return whole.length > 0 ? whole : listOfFile(files, path);
}

function listsUnder(files: Files, folder: string, depth: number): Found[] {
  const own = listsIn(files, folder);
  if (depth > 3 || own.some(({ format }) => format === "backlog" || format === "ccpm")) return own;
  const leads = (name: string): boolean =>
    OF_LISTS.test(basename(folder)) ? !/^\.|^archived?$/i.test(name) : ON_THE_WAY.test(name);
  const below = files
    .names(folder)
    .flatMap((name) => (leads(name) ? listsUnder(files, join(folder, name), depth + 1) : []));
  return [...own, ...below];
}

/** The lists of this folder itself. */
export function listsIn(files: Files, folder: string): Found[] {
  const hasTaskFiles = (path: string | undefined): boolean =>
    path !== undefined &&
    files
      .names(path)
      .some(
        (name) =>
          TASK_FILE.test(name) || (/^task-[\d.]+md$/i.test(name) && hasField(files, join(path, name), "createddate")),
      );
  if (["tasks", "completed"].some((way) => hasTaskFiles(existing(files, folder, way)))) {
    return [{ format: "backlog", path: folder }];
  }
  if (hasTaskFiles(folder)) {
    return [{ format: "backlog", path: /^(tasks|completed)$/i.test(basename(folder)) ? dirname(folder) : folder }];
  }
  const numbered = files.names(folder).filter((name) => /^\d.*\.md$/i.test(name));
  const isCcpm = (name: string): boolean => hasField(files, join(folder, name), "name", "parallel", "conflictswith");
  if (numbered.some(isCcpm) || (numbered.length > 0 && folder.split(sep).slice(-4).includes(".claude"))) {
    return [{ format: "ccpm", path: folder }];
  }
  const found = LIST_FILES.flatMap((way) => existing(files, folder, way) ?? []).flatMap((path) =>
    listOfFile(files, path),
  );
  // An old Beads export may lie beside the current one.
  return found.filter(({ format }, index) => found.findIndex((other) => other.format === format) === index);
}

function hasField(files: Files, path: string, ...keys: string[]): boolean {
  return !files.isFolder(path) && keys.some((key) => key in splitFields(files.text(path)).fields);
}

function listOfFile(files: Files, path: string): Found[] {
  if (files.isFolder(path)) return [];
  const text = files.text(path);
  const isJson = /\.(jsonl?|ndjson)$/i.test(path) || /^\s*(\[\s*)?\{/.test(text);
  const format = isJson ? jsonFormat(text, basename(path)) : checklistFormat(files, path, text);
  return format ? [{ format, path }] : [];
}

function jsonFormat(text: string, name: string): Format | undefined {
  if (/\.(jsonl|ndjson)$/i.test(name) || /^\s*\{.*\}[ \t]*\n\s*\{/.test(text)) return "beads";
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    // Its reader says where it is broken.
    return /"(user_?stories|passes)"/i.test(text) ? "ralph" : "taskmaster";
  }
  const stories = storiesOf(json);
  const items = (Array.isArray(stories) ? stories : [json]).filter(isRecord).map(respelled);
  const has = (key: string): boolean => items.some((item) => key in item);
  if (has("passes") || ["userstories", "stories"].some((key) => key in respelled(json))) return "ralph";
  if (has("issuetype")) return "beads";
  return tagsOf(json).length > 0 && (!Array.isArray(json) || has("title")) ? "taskmaster" : undefined;
}

/** By the tool's own folder, then by spec-kit's ids, then by the spec beside it, and last by its numbering. */
function checklistFormat(files: Files, path: string, text: string): Format | undefined {
  const lines = outline(text, files.shown(path)).filter(({ kind }) => kind !== "code");
  const boxes = lines.filter(({ box }) => box);
  const hasIds = lines.some(
    (line) => TASK_ID.test(line.text) && (line.box || line.kind === "heading" || line.text.startsWith("**")),
  );
  if (boxes.length === 0 && !hasIds) return undefined;
  const folders = dirname(path).toLowerCase().split(sep).slice(-4);
  if (folders.includes(".kiro")) return "kiro";
  if (folders.includes("openspec") && folders.includes("changes")) return "openspec";
  if (hasIds) return "spec-kit";
  const beside = (name: string): boolean => existing(files, dirname(path), name) !== undefined;
  if (beside("proposal.md")) return "openspec";
  if (beside("requirements.md") || /[_*]Requirements: /i.test(text)) return "kiro";
  if (beside("spec.md")) return "spec-kit";
  return boxes.some((line) => line.depth === 0 && /^\d+$/.test(itemNumber(line) ?? "")) ? "kiro" : "openspec";
}
