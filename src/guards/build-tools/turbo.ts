import { fieldsOf, kept, listOf, parseWithComments, picked } from "../manifest.js";
import type { Trail } from "./trail.js";

const FILES = /(^|\/)turbo\.jsonc?$/;
/** With narrow `inputs`, or another cache, an old pass is replayed in place of a run. */
const OF_TASK = ["dependsOn", "with", "inputs", "extends", "command"];
const OF_ALL = ["cacheDir", "remoteCache", "envMode"];
/** A test may skip itself if it lacks a variable. */
const GROWING = ["env", "passThroughEnv", "globalEnv", "globalPassThroughEnv", "globalDependencies"];

/** Protects the settings of these tasks and of those that they depend on. It gives the scripts that packages run. */
export async function followTurbo(trail: Trail, given: string[], root: string): Promise<string[]> {
  const tasks = new Set(given);
  const defined: [string, unknown][] = [];
  for (const path of await trail.inBase(FILES)) defined.push(...Object.entries(tasksIn(await trail.read(path))));
  for (const task of tasks) {
    for (const [, settings] of defined.filter(([key]) => scriptOf(key) === scriptOf(task)))
      for (const other of listOf(fieldsOf(settings).dependsOn)) tasks.add(String(other));
  }
  const scripts = [...new Set([...tasks].map(scriptOf))];
  for (const task of [...tasks, ...defined.map(([key]) => key)])
    if (task.startsWith("//#") && scripts.includes(scriptOf(task))) await trail.packageScript(root, scriptOf(task));

  const part = (text: string, old: string): string => {
    const [now, before] = [tasksIn(text), tasksIn(old)];
    const keys = Object.keys({ ...before, ...now }).filter((key) => scripts.includes(scriptOf(key)));
    const ofTasks = keys.sort().flatMap((key) => {
      const settings = settingsOf(now[key], before[key], OF_TASK);
      const stays = Object.hasOwn(before, key) && Object.hasOwn(now, key);
      return settings || stays ? [[key, settings]] : [];
    });
    return JSON.stringify([settingsOf(parseWithComments(text), parseWithComments(old), OF_ALL), ofTasks]);
  };
  for (const path of await trail.changedInProjects(FILES))
    trail.protect(path, `what ${trail.caller} does through turbo`, part);
  return scripts;
}

function tasksIn(text: string): Record<string, unknown> {
  const { pipeline, tasks } = parseWithComments(text);
  return { ...fieldsOf(pipeline), ...fieldsOf(tasks) };
}

/** `^build` and `web#build` both run the script `build`. */
function scriptOf(task: string): string {
  return task.replace(/^\^|^.*#/, "");
}

function settingsOf(now: unknown, old: unknown, keys: string[]): string {
  const lists = GROWING.flatMap((key) => kept(fieldsOf(now)[key], fieldsOf(old)[key]));
  return [picked(fieldsOf(now), keys), ...lists].join(" ");
}
