import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { DroverError, messageOf } from "../errors.js";
import { readTextFile } from "./text-file.js";

export interface Commands {
  verify?: string | undefined;
  setup?: string | undefined;
}

interface Project {
  names: string[];
  has(path: string): boolean;
  read(path: string): string;
}

const MAX_MANIFEST_KIB = 4096;

const NODE_MANAGERS = [
  { lock: "pnpm-lock.yaml", verify: "pnpm test", setup: "pnpm install --frozen-lockfile" },
  { lock: "bun.lock", verify: "bun run test", setup: "bun install --frozen-lockfile" },
  { lock: "bun.lockb", verify: "bun run test", setup: "bun install --frozen-lockfile" },
  { lock: ".yarnrc.yml", verify: "yarn test", setup: "yarn install --immutable" },
  { lock: "yarn.lock", verify: "yarn test", setup: "yarn install --frozen-lockfile" },
  { lock: "package-lock.json", verify: "npm test", setup: "npm ci" },
];

/** Where one file is proof enough. */
const MARKED: [file: string, commands: Commands][] = [
  ["Cargo.toml", { verify: "cargo test" }],
  ["go.mod", { verify: "go test ./..." }],
  ["gradlew", { verify: "./gradlew test" }],
  ["mvnw", { verify: "./mvnw --batch-mode test" }],
  ["pom.xml", { verify: "mvn --batch-mode test" }],
  ["mix.exs", { verify: "mix test", setup: "mix deps.get" }],
  ["Package.swift", { verify: "swift test" }],
  [".rspec", { verify: "bundle exec rspec", setup: "bundle install" }],
  ["bin/rails", { verify: "bin/rails test", setup: "bundle install" }],
  ["deno.json", { verify: "deno test" }],
];

const manifestSchema = z.looseObject({ scripts: z.object({ test: z.string().optional() }).optional() });

/** A guess at how the project is set up and tested, from the files at its root. It runs nothing. */
export function detectCommands(root: string): Commands {
  const project: Project = {
    names: readdirSync(root),
    has: (path) => existsSync(join(root, path)),
    read: (path) => readTextFile(join(root, path), path, MAX_MANIFEST_KIB) ?? "",
  };
  const guesses = [node, marked, python, dotnet].flatMap((detect) => detect(project) ?? []);
  const best = guesses.find(({ verify }) => verify) ?? guesses[0];
  // A `test` target is the project's own word on how it is tested.
  return { setup: best?.setup, verify: /^test\s*:(?!=)/m.test(project.read("Makefile")) ? "make test" : best?.verify };
}

function node({ has, read }: Project): Commands | undefined {
  if (!has("package.json")) return undefined;
  const manifest = parseManifest(read("package.json"));
  const manager = NODE_MANAGERS.find(({ lock }) => has(lock));
  const needsInstall = manifest.dependencies || manifest.devDependencies || manifest.workspaces;
  const script = manifest.scripts?.test;
  return {
    verify: script && !script.includes("no test specified") ? (manager?.verify ?? "npm test") : undefined,
    // A lockfile that setup made would be committed with the first ticket.
    setup: manager?.setup ?? (needsInstall ? "npm install --no-package-lock" : undefined),
  };
}

function parseManifest(json: string): z.output<typeof manifestSchema> {
  try {
    return manifestSchema.parse(JSON.parse(json));
  } catch (cause) {
    throw new DroverError("usage", `Cannot read package.json: ${messageOf(cause)}`, "Correct it.", { cause });
  }
}

function marked({ has }: Project): Commands | undefined {
  return MARKED.find(([file]) => has(file))?.[1];
}

function python({ has }: Project): Commands | undefined {
  if (has("uv.lock")) return { verify: "uv run pytest", setup: "uv sync --locked" };
  if (has("poetry.lock")) return { verify: "poetry run pytest", setup: "poetry install" };
  if (has("manage.py")) return { verify: "python3 manage.py test" };
  const isPython = ["pyproject.toml", "pytest.ini", "setup.py", "requirements.txt"].some(has);
  return isPython ? { verify: "python3 -m pytest" } : undefined;
}

function dotnet({ names }: Project): Commands | undefined {
  return names.some((name) => /\.(slnx?|[cf]sproj)$/.test(name)) ? { verify: "dotnet test" } : undefined;
}
