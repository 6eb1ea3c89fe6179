import { posix } from "node:path";
import { followDeno } from "./build-tools/deno.js";
import { followGradle } from "./build-tools/gradle.js";
import { followManifests } from "./build-tools/manifests.js";
import { followMaven } from "./build-tools/maven.js";
import { followLerna, followNx, nxRequest } from "./build-tools/nx.js";
import type { Trail } from "./build-tools/trail.js";
import { followTurbo } from "./build-tools/turbo.js";
import { type CodeChange, LINK } from "./change.js";
import { coveredBy, isWithin } from "./globs.js";
import { fieldsOf, INSTALL_SCRIPTS, parseManifest, picked } from "./manifest.js";
import { recipesFor } from "./recipes.js";
import type { GuardSettings } from "./settings.js";
import { commandsIn, operandsOf, valuesOf } from "./shell.js";

/** A file that decides what `verify` or a check does, or would if it were added. */
export interface Reached {
  path: string;
  what: string;
  /** The part of its text that matters, if not all of it does. `old` is the base's text. */
  part?: (text: string, old: string) => string;
  /** `setup` or one of the team's checks runs it, and `verify` does not. */
  besideVerify?: boolean;
}

export interface Reach {
  files: Reached[];
  /** The paths and globs that the commands are given. A runner may be told in this way where its tests are. */
  named: string[];
  /** The command that installs packages, in words. It runs the `INSTALL_SCRIPTS` of every package of a workspace. */
  installer?: string | undefined;
}

type Base = Pick<CodeChange, "files" | "inBase" | "textOf" | "list">;

const SHELL = /^((ba|da|z|k|a)?sh|source|\.)$/;
const INTERPRETER = /^(node(js)?|tsx|ts-node|deno|zx|python[\d.]*|pypy3?|ruby|perl|php|pwsh|Rscript|lua|elixir)$/;
const RUNNER = /^(mocha|jest|ava|tap|node|pytest|rspec|bats)$/;
const PRELOADS = ["-r", "--require", "--import", "--loader", "--experimental-loader"];
/** Words after which the command is still to come. */
const WRAPPER =
  /^(if|then|else|elif|do|while|until|!|\{|exec|time|env|command|nice|nohup|timeout|xargs|xvfb-run|npx|bunx|cross-env(-shell)?|dotenv|c8|nyc|corepack|-.*|\d[\d.]*[smh]?|\w+=.*)$/s;
const WRAPPER_PAIR = /^((uv|poetry|pipenv|pdm|hatch|rye|pixi|coverage) run|(bundle|npm|pnpm|yarn|mise) exec)$/;
const FOLDER_OPTIONS = ["--prefix", "-C", "--dir", "--cwd", "--directory"];
const WORKSPACE_OPTIONS = ["--workspace", "--filter", "-F", "--scope"];
const RECIPE_FILES: Record<string, string[]> = {
  make: ["GNUmakefile", "makefile", "Makefile"],
  just: ["justfile", "Justfile", ".justfile"],
};
const TASK_FILES: Record<string, string[]> = {
  task: ["Taskfile.yml", "Taskfile.yaml"],
  rake: ["Rakefile"],
  nox: ["noxfile.py"],
  invoke: ["tasks.py"],
  mage: ["magefile.go"],
};
/** A script also runs the program under test, which is the ticket's to change. These names tell the two apart. */
const TOOLING =
  /(^|\/)(\.?ci|scripts?|tools?|hack|tests?)\/|(^|[/_.-])(tests?|checks?|verify|lint|ci|run)([_.-][^/]*)?$/i;
const MANAGER_SETTINGS =
  /^\s*(script[-_]?shell|node[-_]?options|if[-_]?present|yarn[-_]?path|ignore[-_]?scripts|enable[-_]?pre[-_]?post[-_]?scripts)\b.*/gim;
const INSTALLS = /^((npm|pnpm|yarn|bun) (ci|i|install|clean-install)|yarn )$/;
const MAX_FOLLOWED = 2000;

/** What `verify` runs, going by the base's version of each file, so that a change cannot hide its own tracks. */
export async function reachOf(verify: string, folder: string, base: Base): Promise<Reach> {
  const walk = new Walk(base, "`verify`");
  await walk.script(verify, folder, true);
  return { files: walk.files, named: [...walk.named], installer: walk.installer };
}

/**
 * The same for the team's checks and for `setup`, with the files that `verify` reaches first. `setup` runs in the
 * worktree just before `verify`, so it can rewrite any test.
 */
export async function withOtherCommands(
  reach: Reach,
  { checks = [], setup }: Pick<GuardSettings, "checks" | "setup">,
  folder: string,
  base: Base,
): Promise<Reach> {
  const files = [...reach.files];
  let { installer } = reach;
  const commands = checks.map(({ name, run }) => ({ caller: `the check ${name}`, run }));
  for (const { caller, run } of [...commands, ...(setup ? [{ caller: "`setup`", run: setup }] : [])]) {
    const walk = new Walk(base, caller);
    await walk.script(run, folder, true);
    files.push(...walk.files.map((file) => ({ ...file, besideVerify: true })));
    installer ??= walk.installer;
  }
  return { ...reach, files, installer };
}

class Walk implements Trail {
  readonly files: Reached[] = [];
  readonly named = new Set<string>();
  installer: string | undefined;
  private readonly followed = new Set<string>();
  private manifests: string[] | undefined;
  private paths: string[] | undefined;

  /** `caller` is the command that is followed, in words. */
  constructor(
    private readonly base: Base,
    readonly caller: string,
  ) {}

  /** `isDirect`: the text is `verify` or a package's script, where whatever is run counts. */
  async script(text: string, start: string, isDirect: boolean, ownFolder?: string): Promise<void> {
    const folders = [start];
    for (const words of commandsIn(text, ownFolder)) {
      const folder = folders.at(-1) ?? start;
      if (words[0] === "(") folders.push(folder);
      else if (words[0] === ")") folders.length = Math.max(1, folders.length - 1);
      else if (words[0] === "cd" || words[0] === "pushd") folders.splice(-1, 1, resolve(folder, words[1] ?? "."));
      else await this.command(unwrapped(words), folder, isDirect);
    }
  }

  private async command([program = "", ...rest]: string[], folder: string, isDirect: boolean): Promise<void> {
    const name = posix.basename(program).replace(/@.*/, "");
    const run = async (word: string | undefined, isShell = false): Promise<void> => {
      const path = resolve(folder, word ?? "");
      const counts = isDirect || TOOLING.test(path) || name === "." || name === "source";
      if (word && counts) await this.file(path, folder, isShell);
    };
    // The `test` of `npm test` is no folder.
    for (const word of operandsOf(rest))
      if (RUNNER.test(name) || /[/*]/.test(word)) this.named.add(resolve(folder, word));

    if (program.includes("/") && !program.startsWith("/")) await run(program);
    else if (program.startsWith(TOP)) await run(program);
    if (SHELL.test(name)) {
      const [first] = operandsOf(rest, ["-o", "-eo", "-euo"]);
      if (rest.some((word) => /^-\w*c$/.test(word))) await this.script(first ?? "", folder, isDirect);
      else await run(first, true);
    } else if (INTERPRETER.test(name)) {
      const [module] = name.startsWith("py") ? valuesOf(rest, ["-m"]) : [];
      const stem = module?.replaceAll(".", "/");
      if (stem) await this.module(stem, folder, run);
      else if (!rest.some((word) => /^(-[ecp]|--eval|--test|--check)$/.test(word))) {
        const [first, second] = operandsOf(rest, [...PRELOADS, "-I", "-W", "-X"]);
        const main = name === "deno" ? (first === "run" ? second : undefined) : first;
        await run(main);
        if (main && !posix.extname(main) && name === "node") await run(`${main}.js`);
      }
      for (const path of valuesOf(rest, PRELOADS)) if (path.startsWith(".")) await run(path);
      const [script] = valuesOf(rest, ["--run"]);
      if (script) await this.packageScript(folder, script);
      if (name === "deno") await followDeno(this, rest, folder);
    } else if (/^(npm|pnpm|yarn|bun|turbo|lerna|nx)$/.test(name)) await this.manager(name, rest, folder);
    else if (/^(npm-run-all2?|run-[sp])$/.test(name)) {
      for (const script of operandsOf(rest)) await this.packageScript(folder, script.split(" ")[0] ?? "");
    } else if (name === "concurrently") {
      for (const text of operandsOf(rest))
        await this.script(text.replace(/^(p?npm|yarn|bun):/, "$1 run "), folder, true);
    } else if (/^(g?make|just)$/.test(name)) await this.recipes(name.replace(/^g/, ""), rest, folder);
    else if (name === "cargo") await this.crates(folder);
    else if (/^mvn[wd]?$/.test(name)) await followMaven(this);
    else if (/^gradlew?$/.test(name)) await followGradle(this);
    else if (/^(dotnet|mix|swift)$/.test(name)) followManifests(this, name);
    else if (name === "go" && rest[0] === "run") await run(rest.find((word) => word.endsWith(".go")));
    else if (Object.hasOwn(TASK_FILES, name)) {
      for (const file of TASK_FILES[name] ?? []) await this.file(resolve(folder, file), folder, false);
    }
  }

  /** A file or a package beside the project with the name of a module, such as pytest.py, is run in its place. */
  private async module(stem: string, folder: string, run: (word: string) => Promise<void>): Promise<void> {
    for (const path of [`${stem}.py`, `${stem}/__main__.py`]) await run(path);
    // A package that the base has is the program under test.
    if (!(await this.base.inBase(resolve(folder, `${stem}/__init__.py`)))) await run(`${stem}/__init__.py`);
  }

  private async file(path: string, folder: string, isShell: boolean): Promise<void> {
    if (!this.isNew("file", path, folder)) return;
    this.files.push({ path, what: `a script that ${this.caller} runs` });
    const version = await this.base.inBase(path);
    const real = version ? undefined : await this.behindLink(path);
    if (real) return this.file(real, folder, isShell);
    const text = (await this.base.textOf(version)) ?? "";
    if (version?.mode === LINK) await this.file(resolve(posix.dirname(path), text), folder, isShell);
    else if (isShell || /\.(ba)?sh$/.test(path) || /^#!.*\b(ba|da|z|k)?sh\b/.test(text)) {
      await this.script(text, folder, false, `${TOP}${posix.dirname(path)}`);
    }
  }

  /** Where a path leads, if one of its folders is a link. */
  private async behindLink(path: string): Promise<string | undefined> {
    for (const { index } of path.matchAll(/\//g)) {
      const link = path.slice(0, index);
      const version = await this.base.inBase(link);
      if (version?.mode === LINK)
        return resolve(posix.dirname(link), `${await this.base.textOf(version)}${path.slice(index)}`);
    }
    return undefined;
  }

  private async manager(name: string, given: string[], start: string): Promise<void> {
    const words = given.includes("--") ? given.slice(0, given.indexOf("--")) : given;
    const folder = resolve(start, valuesOf(words, FOLDER_OPTIONS)[0] ?? ".");
    const selecting = name === "npm" ? ["-w", ...WORKSPACE_OPTIONS] : WORKSPACE_OPTIONS;
    const selectors = valuesOf(words, selecting);
    const operands = operandsOf(words, [...FOLDER_OPTIONS, ...selecting]);
    if (operands[0] === "workspace") selectors.push(operands.splice(0, 2)[1] ?? "");
    const isEverywhere =
      /^(turbo|lerna|nx)$/.test(name) ||
      words.some((word) => /^(-r|--recursive|-ws|--workspaces|workspaces)$/.test(word));
    const [first = "", ...more] = operands.filter(
      (word) => !/^(run|run-script|run-many|workspaces|foreach)$/.test(word),
    );
    const script = /^(t|tst)$/.test(first) ? "test" : first;

    for (const file of [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"]) {
      const part = (text: string): string => (text.match(MANAGER_SETTINGS) ?? []).join("\n");
      const path = resolve(folder, file);
      if (this.isNew("settings", path))
        this.files.push({ path, what: `how the scripts of ${this.caller} are run`, part });
    }
    if (INSTALLS.test(`${name} ${first}`)) return given.includes("--ignore-scripts") ? undefined : this.install(folder);
    const folders = isEverywhere || selectors.length > 0 ? await this.workspaces(folder, selectors) : [folder];
    // The runners of a workspace take several scripts, and `turbo test` in the root's own script is no circle.
    let scripts = [script];
    if (name === "turbo") scripts = await followTurbo(this, [script, ...more], folder);
    else if (name === "nx") scripts = await followNx(this, nxRequest(words), folder);
    else if (name === "lerna") scripts = await followLerna(this, script, folder);
    for (const place of folders) for (const one of scripts) await this.packageScript(place, one);
    // These also run a program or a file that is not a script.
    if (name === "bun" && posix.extname(first)) await this.file(resolve(folder, first), folder, false);
    else if (name !== "npm" && /^(turbo|lerna|nx)$/.test(first))
      await this.command(given.slice(given.indexOf(first)), folder, true);
    else if (name !== "npm" && INTERPRETER.test(first)) await this.command([first, ...more], folder, true);
  }

  private async install(folder: string): Promise<void> {
    if (!this.isNew("install", folder)) return;
    this.installer = this.caller;
    const scripts = fieldsOf(parseManifest(await this.read(resolve(folder, "package.json"))).scripts);
    for (const text of INSTALL_SCRIPTS.map((name) => scripts[name])) {
      if (typeof text === "string") await this.script(text, folder, false);
    }
  }

  /** The packages under `root` that a selector names. One that is not a plain name or folder counts as all. */
  private async workspaces(root: string, selectors: string[]): Promise<string[]> {
    this.manifests ??= await this.inBase(/\/package\.json$/);
    const [manifest, pnpm] = [resolve(root, "package.json"), resolve(root, "pnpm-workspace.yaml")];
    const { workspaces } = parseManifest(await this.read(manifest));
    const declared = [
      ...[fieldsOf(workspaces).packages ?? workspaces ?? []].flat().map(String),
      ...[...(await this.read(pnpm)).matchAll(/^\s*-\s*["']?([^"'\s!]+)/gm)].map(([, glob = ""]) => glob),
    ];
    const isDeclared = coveredBy(declared.map((glob) => resolve(root, glob)));
    const all = this.manifests.map(posix.dirname).filter((folder) => declared.length === 0 || isDeclared(folder));
    const chosen: string[] = [];
    for (const folder of selectors.some((selector) => /\*|\.\.\.|[![]/.test(selector)) ? [] : all) {
      const { name } = parseManifest(await this.read(`${folder}/package.json`));
      if (selectors.some((selector) => selector === name || resolve(root, selector) === folder)) chosen.push(folder);
    }
    const folders = chosen.length > 0 ? chosen : all;
    // Adding a workspace is ordinary work. Dropping one takes its tests away.
    const part = (text: string): string => declared.filter((glob) => text.includes(glob)).join("\n");
    for (const path of [manifest, pnpm])
      this.files.push({ path, what: `the workspaces that ${this.caller} covers`, part });
    return folders;
  }

  /** As with packages, a crate may join a workspace but not leave it. */
  private async crates(folder: string): Promise<void> {
    const path = resolve(folder, "Cargo.toml");
    if (!this.isNew("crates", path)) return;
    const old = await this.read(path);
    const kept = (text: string, key: string): string[] | undefined => {
      const now = workspaceList(text, key);
      return now && (workspaceList(old, key) ?? []).filter((crate) => now.includes(crate));
    };
    const part = (text: string): string =>
      JSON.stringify([
        kept(text, "members") ?? [],
        kept(text, "default-members"),
        workspaceList(text, "exclude") ?? [],
      ]);
    this.files.push({ path, what: `the crates that ${this.caller} covers`, part });
  }

  async packageScript(folder: string, name: string): Promise<void> {
    const path = resolve(folder, "package.json");
    if (!name || !this.isNew("script", path, name)) return;
    const scriptsOf = (text: string): Record<string, unknown> => fieldsOf(parseManifest(text).scripts);
    const scripts = scriptsOf(await this.read(path));
    if (name.includes("*")) {
      for (const one of Object.keys(scripts).filter(coveredBy([name]))) await this.packageScript(folder, one);
      return;
    }
    const names = [`pre${name}`, name, `post${name}`];
    // A package that gains its first tests is judged no more kindly for it.
    if (this.manifests?.includes(path) && scripts[name] === undefined) return;
    const part = (text: string): string => picked(scriptsOf(text), names);
    this.files.push({ path, what: `the script "${name}", which ${this.caller} runs`, part });
    for (const text of names.map((one) => scripts[one])) {
      if (typeof text === "string") await this.script(text, folder, true);
    }
  }

  private async recipes(program: string, words: string[], start: string): Promise<void> {
    const folder = resolve(start, valuesOf(words, FOLDER_OPTIONS)[0] ?? ".");
    const fileOptions = ["-f", "--file", "--makefile", "--justfile"];
    const targets = operandsOf(words, [...FOLDER_OPTIONS, ...fileOptions]).filter((word) => !/=|^\d+$|^\$$/.test(word));
    const given = valuesOf(words, fileOptions);
    const paths = new Set(
      (given.length > 0 ? given : (RECIPE_FILES[program] ?? [])).map((file) => resolve(folder, file)),
    );
    const texts = new Map<string, string>();
    for (const path of paths) {
      texts.set(path, await this.read(path));
      for (const file of recipesFor(texts.get(path) ?? "", targets).includes) paths.add(resolve(folder, file));
    }
    if (!this.isNew("recipes", ...paths, ...targets)) return;
    for (const path of paths) {
      // The files are read as one, since a target in one may need a target in another.
      const part = (text: string): string =>
        recipesFor([...new Map(texts).set(path, text).values()].join("\n"), targets).lines.join("\n");
      this.files.push({ path, what: `what ${this.caller} does through ${program}`, part });
    }
    for (const line of recipesFor([...texts.values()].join("\n"), targets).commands)
      await this.script(line, folder, false);
  }

  async inBase(names: RegExp): Promise<string[]> {
    return (await this.basePaths()).filter((path) => names.test(path));
  }

  changed(names: RegExp): string[] {
    return this.base.files.flatMap(({ path }) => (names.test(path) ? path : []));
  }

  async changedInProjects(names: RegExp): Promise<string[]> {
    const changed = this.changed(names);
    const paths = changed.length > 0 ? await this.basePaths() : [];
    return changed.filter((path) => paths.some((other) => isWithin(resolve(path, ".."), other)));
  }

  protect(path: string, what: string, part?: Reached["part"]): void {
    this.files.push({ path, what, part });
  }

  private async basePaths(): Promise<string[]> {
    this.paths ??= [...(await this.base.list("base")).keys()];
    return this.paths;
  }

  async read(path: string): Promise<string> {
    return (await this.base.textOf(await this.base.inBase(path))) ?? "";
  }

  isNew(...key: string[]): boolean {
    const { size } = this.followed;
    return size < MAX_FOLLOWED && this.followed.add(key.join("\0")).size > size;
  }
}

/** A list in the `[workspace]` section of a Cargo.toml. */
function workspaceList(text: string, key: string): string[] | undefined {
  const section = /^\[workspace\].*(?:\r?\n(?!\[).*)*/m.exec(text.replace(/#.*/g, ""))?.[0] ?? "";
  const list = new RegExp(String.raw`^\s*${key}\s*=\s*\[([^\]]*)`, "m").exec(section)?.[1];
  return list === undefined ? undefined : (list.match(/[^\s"',]+/g) ?? []);
}

/** Stands for the top of the repository at the start of a word. */
const TOP = "/\0/";

/** A variable at the start of a path, as in `$ROOT/check.sh`, is taken for the present folder. */
function resolve(folder: string, word: string): string {
  const path = word.startsWith(TOP)
    ? word.slice(TOP.length)
    : posix.join(folder, word.replace(/^\$\{?\w*\}?(\/|$)/, ""));
  return posix.normalize(path).replace(/^\.(\/|$)|\/$/g, "");
}

function unwrapped(words: string[]): string[] {
  if (WRAPPER_PAIR.test(words.slice(0, 2).join(" "))) {
    const rest = unwrapped(words.slice(2));
    return rest[0]?.endsWith(".py") ? ["python", ...rest] : rest;
  }
  return WRAPPER.test(words[0] ?? "") ? unwrapped(words.slice(1)) : words;
}
