import { posix } from "node:path";
import { coveredBy } from "../globs.js";
import { fieldsOf, kept, listOf, parseWithComments, picked } from "../manifest.js";
import { operandsOf } from "../shell.js";
import type { Trail } from "./trail.js";

type Fields = Record<string, unknown>;

interface Request {
  targets: string[];
  /** It picks projects by their names or tags. */
  selects?: boolean;
}

const FILES = /(^|\/)(nx|project|package)\.json$/;
const OF_ALL = ["extends", "tasksRunnerOptions", "cacheDirectory", "defaultBase", "affected"];
const NO_MATTER = ["outputs", "metadata"];

/** What the words after `nx` ask for. */
export function nxRequest(words: string[]): Request {
  const [first = "", second = ""] = operandsOf(words);
  const selects = words.some((word) => /^(-p|--projects|--exclude)(=|$)/.test(word));
  const lists = [...` ${words.join(" ")}`.matchAll(/ (?:-t|--targets?)((?:[ =][^ -]\S*)+)/g)];
  const named = lists.flatMap(([, list = ""]) => list.match(/[^ =,]+/g) ?? []);
  if (named.length > 0) return { targets: named, selects };
  if (first !== "run") return { targets: [first.replace(/^affected:/, "")], selects };
  // In `app:test:ci`, the last word is a configuration or a part of the target's name.
  const [project = "", ...rest] = second.split(":");
  return { targets: [rest[0] ?? project, rest.join(":")].filter(Boolean), selects };
}

/** Protects these targets and those that they depend on, in every project. It gives all their names. */
export async function followNx(trail: Trail, { targets: given, selects }: Request, root: string): Promise<string[]> {
  const defined: { key: string; target: Fields; folder: string }[] = [];
  for (const path of await trail.inBase(FILES)) {
    for (const [key, target] of Object.entries(targetsOf(settingsIn(path, await trail.read(path)))))
      defined.push({ key, target: fieldsOf(target), folder: posix.dirname(path) });
  }
  // Defaults go by a target's name, by a glob, or by its executor.
  const names = new Set(given);
  for (const name of names) {
    for (const { key, target, folder } of defined.filter(({ key }) => isFor(key, name))) {
      const { dependsOn, executor, options } = target;
      for (const other of [...listOf(dependsOn), ...listOf(executor), ...listOf(fieldsOf(options).script)])
        names.add(String(fieldsOf(other).target ?? other).replace(/^\^/, ""));
      if (trail.isNew("nx", folder, key)) await followCommands(trail, target, folder, root);
    }
  }

  for (const path of await trail.changedInProjects(FILES)) {
    const part = (text: string, old: string): string =>
      partOf(settingsIn(path, text), settingsIn(path, old), [...names], selects, path.endsWith("nx.json"));
    trail.protect(path, `what ${trail.caller} does through nx`, part);
  }
  trail.protect(posix.join(root, ".nxignore"), `the projects that ${trail.caller} covers`);
  return [...names];
}

/** Lerna has nx run its scripts. */
export function followLerna(trail: Trail, script: string, root: string): Promise<string[]> {
  trail.protect(posix.join(root, "lerna.json"), `what ${trail.caller} does through lerna`, (text, old) => {
    const now = parseWithComments(text);
    const packages = now.packages && kept(now.packages, parseWithComments(old).packages);
    return JSON.stringify([packages, picked(now, ["ignore", "scope", "since", "bail"]), fieldsOf(now.command).run]);
  });
  return followNx(trail, { targets: [script] }, root);
}

function settingsIn(path: string, text: string): Fields {
  const all = parseWithComments(text);
  return posix.basename(path) === "package.json" ? fieldsOf(all.nx) : all;
}

function targetsOf({ targetDefaults, targets }: Fields): Fields {
  return { ...fieldsOf(targetDefaults), ...fieldsOf(targets) };
}

function isFor(key: string, name: string): boolean {
  return key === name || (/[*?{]/.test(key) && coveredBy([key])(name));
}

async function followCommands(trail: Trail, target: Fields, folder: string, root: string): Promise<void> {
  const { command, commands, cwd = "" } = fieldsOf(target.options);
  const expanded = (text: unknown): string =>
    String(text)
      .replaceAll("{projectRoot}", posix.relative(root, folder) || ".")
      .replaceAll("{workspaceRoot}", ".");
  for (const one of [target.command, command, commands].flatMap(listOf))
    await trail.script(expanded(fieldsOf(one).command ?? one), posix.join(root, expanded(cwd)), true);
}

function partOf(now: Fields, old: Fields, names: string[], selects = false, isWorkspace = false): string {
  const targets = Object.entries(targetsOf(now))
    .filter(([key]) => names.some((name) => isFor(key, name)))
    .map(([key, target]) => {
      const keys = Object.keys(fieldsOf(target)).filter((one) => !NO_MATTER.includes(one));
      return `${key} ${picked(fieldsOf(target), keys.sort())}`;
    });
  return JSON.stringify([
    targets.sort(),
    picked(now, OF_ALL),
    inputsOf(fieldsOf(now.namedInputs), fieldsOf(old.namedInputs), isWorkspace),
    kept(now.plugins, old.plugins),
    now.includedScripts && listOf(now.includedScripts).filter((script) => names.includes(String(script))),
    selects && [old.name && now.name, kept(now.tags, old.tags)],
  ]);
}

/** With narrower inputs, an old pass is replayed in place of a run. A new name matters only if it outranks another. */
function inputsOf(now: Fields, old: Fields, isWorkspace: boolean): unknown[] {
  const names = Object.keys(now).filter((name) => Object.hasOwn(old, name) || name === "default" || !isWorkspace);
  const exceptions = (name: string): unknown[] => listOf(now[name]).filter((one) => /"!/.test(JSON.stringify(one)));
  return names.sort().map((name) => [name, kept(now[name], old[name]), exceptions(name)]);
}
