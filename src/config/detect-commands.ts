import { accessSync, constants, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { DroverError, messageOf } from "../errors.js";
import { INSTALL_SCRIPTS } from "../guards/manifest.js";
import { readTextFile } from "./text-file.js";

export interface Commands {
  verify?: string | undefined;
  setup?: string | undefined;
  /** What `setup` reads, if it is a plain install. */
  setupWhen?: string[] | undefined;
}

interface Project {
  names: string[];
  has(path: string): boolean;
  read(path: string): string;
  /** But for hidden ones, and node_modules. */
  foldersIn(path: string): string[];
}

const MAX_MANIFEST_KIB = 4096;
const MEMBER_DEPTH = 3;

const NODE_MANAGERS = [
  { lock: "pnpm-lock.yaml", verify: "pnpm test", setup: "pnpm install --frozen-lockfile" },
  { lock: "bun.lock", verify: "bun run test", setup: "bun install --frozen-lockfile" },
  { lock: "bun.lockb", verify: "bun run test", setup: "bun install --frozen-lockfile" },
  { lock: ".yarnrc.yml", verify: "yarn test", setup: "yarn install --immutable" },
  { lock: "yarn.lock", verify: "yarn test", setup: "yarn install --frozen-lockfile" },
  { lock: "package-lock.json", verify: "npm test", setup: "npm ci" },
];

/** Any other install script may build from the project's source. */
const INSTALLS_HOOKS = /^(npx )?(husky|lefthook|simple-git-hooks)( install)?( \|\| true)?$/;
const NODE_SETTINGS = [
  ".npmrc",
  ".yarnrc",
  ".yarnrc.yml",
  "yarn.lock",
  "pnpm-workspace.yaml",
  "bunfig.toml",
  "patches",
];

const BUNDLER = { setup: "bundle install", setupWhen: ["Gemfile", "Gemfile.lock", "*.gemspec"] };

/** Where one file is proof enough. */
const MARKED: [file: string, commands: Commands][] = [
  ["Cargo.toml", { verify: "cargo test" }],
  ["go.mod", { verify: "go test ./..." }],
  ["gradlew", { verify: "./gradlew test" }],
  ["mvnw", { verify: "./mvnw --batch-mode test" }],
  ["pom.xml", { verify: "mvn --batch-mode test" }],
  ["mix.exs", { verify: "mix test", setup: "mix deps.get", setupWhen: ["mix.exs", "mix.lock"] }],
  ["Package.swift", { verify: "swift test" }],
  [".rspec", { verify: "bundle exec rspec", ...BUNDLER }],
  ["bin/rails", { verify: "bin/rails test", ...BUNDLER }],
  ["deno.json", { verify: "deno test" }],
];

const manifestSchema = z.looseObject({ scripts: z.looseObject({ test: z.string().optional() }).optional() });

/** A guess at how the project is set up and tested, from the files at its root. It runs nothing. */
export function detectCommands(root: string): Commands {
  const project: Project = {
    names: readdirSync(root),
    has: (path) => existsSync(join(root, path)),
    read: (path) => readTextFile(join(root, path), path, MAX_MANIFEST_KIB) ?? "",
    foldersIn: (path) =>
      (isReadable(join(root, path)) ? readdirSync(join(root, path), { withFileTypes: true }) : [])
        .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
        .map(({ name }) => join(path, name)),
  };
  const guesses = [node, marked, python, dotnet].flatMap((detect) => detect(project) ?? []);
  const best = guesses.find(({ verify }) => verify) ?? guesses[0];
  // A `test` target is the project's own word on how it is tested.
  return { ...best, verify: /^test\s*:(?!=)/m.test(project.read("Makefile")) ? "make test" : best?.verify };
}

function node(project: Project): Commands | undefined {
  const { has, read } = project;
  if (!has("package.json")) return undefined;
  const manifest = parseManifest(read("package.json"));
  const manager = NODE_MANAGERS.find(({ lock }) => has(lock));
  const needsInstall = manifest.dependencies || manifest.devDependencies || manifest.workspaces;
  const script = manifest.scripts?.test;
  // A lockfile that setup made would be committed with the first ticket.
  const setup = manager?.setup ?? (needsInstall ? "npm install --no-package-lock" : undefined);
  const hasMembers = !!manifest.workspaces || has("pnpm-workspace.yaml");
  const inputs = [manager?.lock ?? [], hasMembers ? "**/package.json" : "package.json", NODE_SETTINGS.filter(has)];
  const manifests = [manifest, ...(hasMembers ? members(project) : [])];
  const readsSource = has("binding.gyp") || manifests.some((one) => buildsOnInstall(one) || installsOwnFiles(one));
  return {
    verify: script && !script.includes("no test specified") ? (manager?.verify ?? "npm test") : undefined,
    setup,
    setupWhen: setup && !readsSource ? [...new Set(inputs.flat())] : undefined,
  };
}

function buildsOnInstall({ scripts = {} }: z.output<typeof manifestSchema>): boolean {
  return INSTALL_SCRIPTS.some((name) => scripts[name] && !INSTALLS_HOOKS.test(String(scripts[name])));
}

/** Yarn, pnpm and Bun copy a `file:` dependency, so a kept install would hide a ticket's change to it from `verify`. */
function installsOwnFiles(manifest: z.output<typeof manifestSchema>): boolean {
  const { dependencies, devDependencies, optionalDependencies } = manifest;
  return JSON.stringify([dependencies, devDependencies, optionalDependencies]).includes(':"file:');
}

/** The manifests up to three folders down. One that cannot be read is no member of a workspace that installs. */
function members({ foldersIn, read }: Project): z.output<typeof manifestSchema>[] {
  const levels = [foldersIn(".")];
  while (levels.length < MEMBER_DEPTH) levels.push((levels.at(-1) ?? []).flatMap(foldersIn));
  return levels.flat().flatMap((folder): z.output<typeof manifestSchema>[] => {
    try {
      return [parseManifest(read(join(folder, "package.json")) || "{}")];
    } catch {
      return [];
    }
  });
}

function parseManifest(json: string): z.output<typeof manifestSchema> {
  try {
    return manifestSchema.parse(JSON.parse(json));
  } catch (cause) {
    throw new DroverError("usage", `Cannot read package.json: ${messageOf(cause)}`, "Correct it.", { cause });
  }
}

function isReadable(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function marked({ has }: Project): Commands | undefined {
  return MARKED.find(([file]) => has(file))?.[1];
}

function python({ has }: Project): Commands | undefined {
  // These install the project too, so they are plain only if it has nothing to compile.
  const compiles = ["setup.py", "build.py", "Cargo.toml", "CMakeLists.txt", "meson.build"].some(has);
  const inputs = (lock: string): string[] | undefined => (compiles ? undefined : [lock, "**/pyproject.toml"]);
  if (has("uv.lock")) return { verify: "uv run pytest", setup: "uv sync --locked", setupWhen: inputs("uv.lock") };
  if (has("poetry.lock"))
    return { verify: "poetry run pytest", setup: "poetry install", setupWhen: inputs("poetry.lock") };
  if (has("manage.py")) return { verify: "python3 manage.py test" };
  const isPython = ["pyproject.toml", "pytest.ini", "setup.py", "requirements.txt"].some(has);
  return isPython ? { verify: "python3 -m pytest" } : undefined;
}

function dotnet({ names }: Project): Commands | undefined {
  return names.some((name) => /\.(slnx?|[cf]sproj)$/.test(name)) ? { verify: "dotnet test" } : undefined;
}
