import { posix } from "node:path";
import { coveredBy } from "../globs.js";
import { fieldsOf, kept, listOf, parseWithComments, picked } from "../manifest.js";
import { operandsOf, valuesOf } from "../shell.js";
import type { Trail } from "./trail.js";

const FILES = /(^|\/)deno\.jsonc?$/;
const CONFIG_OPTIONS = ["-c", "--config"];

/** `words` are those after `deno`. */
export async function followDeno(trail: Trail, words: string[], start: string): Promise<void> {
  const [command, task] = operandsOf(words, [...CONFIG_OPTIONS, "--cwd", "-f", "--filter"]);
  const given = valuesOf(words, CONFIG_OPTIONS).map((path) => posix.join(start, path));
  if (command === "test") return protectTests(trail, given);
  if (command !== "task" || !task) return;
  const isEverywhere = words.some((word) => /^(-r|--recursive|-f|--filter)(=|$)/.test(word));
  const files = given.length > 0 ? given : await nearestFiles(trail, start);
  const [cwd] = valuesOf(words, ["--cwd"]).map((path) => posix.join(start, path));
  for (const path of new Set([...files, ...(isEverywhere ? await trail.inBase(FILES) : [])]))
    await followTask(trail, path, task, cwd);
}

/** Deno looks upward for its file, so a new one on the way would take the place of the one that is there. */
async function nearestFiles(trail: Trail, folder: string): Promise<string[]> {
  const here = ["deno.json", "deno.jsonc"].map((name) => posix.join(folder, name));
  const parent = posix.dirname(folder);
  for (const path of here) if (await trail.read(path)) return here;
  return posix.normalize(folder) === parent ? here : [...here, ...(await nearestFiles(trail, parent))];
}

async function followTask(trail: Trail, path: string, name: string, cwd: string | undefined): Promise<void> {
  if (!trail.isNew("deno task", path, name)) return;
  const folder = posix.dirname(path);
  const tasksOf = (text: string): Record<string, unknown> => fieldsOf(parseWithComments(text).tasks);
  const tasks = tasksOf(await trail.read(path));
  if (name.includes("*")) {
    for (const one of Object.keys(tasks).filter(coveredBy([name]))) await followTask(trail, path, one, cwd);
    return;
  }
  const partsOf = (task: unknown): Record<string, unknown> =>
    typeof task === "string" ? { command: task } : fieldsOf(task);
  trail.protect(path, `the task "${name}", which ${trail.caller} runs`, (text) =>
    picked(partsOf(tasksOf(text)[name]), ["command", "dependencies", "files"]),
  );
  const { command, dependencies } = partsOf(tasks[name]);
  if (typeof command === "string") await trail.script(command, cwd ?? folder, true);
  for (const other of listOf(dependencies)) await followTask(trail, path, String(other), cwd);
  if (tasks[name] === undefined) await trail.packageScript(folder, name);
}

async function protectTests(trail: Trail, given: string[]): Promise<void> {
  const membersOf = ({ workspace }: Record<string, unknown>): unknown => fieldsOf(workspace).members ?? workspace;
  const part = (text: string, old: string): string => {
    const now = parseWithComments(text);
    const members = kept(membersOf(now), membersOf(parseWithComments(old)));
    return JSON.stringify([picked(fieldsOf(now.test), ["include", "exclude", "files"]), listOf(now.exclude), members]);
  };
  for (const path of [...given, ...(await trail.changedInProjects(FILES))])
    if (trail.isNew("deno test", path)) trail.protect(path, `the tests that ${trail.caller} covers`, part);
}
