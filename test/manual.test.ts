import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { COMMANDS } from "../src/cli/commands.js";
import { BIN, drover } from "./support/cli.js";
import { createProject, install, installClaude, says } from "./support/project.js";
import { git, writeFiles } from "./support/repository.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const commandsIn = (page: string) =>
  [...read(page).matchAll(/^```sh\n(.*?)^```/gms)].flatMap(([, block]) => block.trim().split("\n"));

/** A repository that has never seen Drover. Stand-ins take the place of the model, and of make. */
function newUser(script: Record<string, string> = {}) {
  const project = createProject({ script, files: { Makefile: "test:\n\ttest ! -e BROKEN\n" } });
  git(project.directory, "rm", "-r", "drover.yaml", "epics");
  git(project.directory, "commit", "--message=Before Drover");
  git(project.directory, "push", "origin", "main");
  writeFiles(project.home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" });
  installClaude(project);
  install(project, "make", "test ! -e BROKEN");

  async function type(line: string) {
    const shell = `drover() { "${process.execPath}" "${BIN}" "$@"; }\n${line}`;
    const { exitCode, all } = await execa("sh", ["-c", shell], {
      cwd: project.directory,
      env: project.env,
      extendEnv: false,
      all: true,
      reject: false,
    });
    expect(exitCode, `${line}\n${all}`).toBe(0);
    if (!line.startsWith("drover init")) return;
    const written = parse(readFileSync(join(project.directory, "drover.yaml"), "utf8"));
    expect(written.verify).toBe("make test");
    writeFiles(project.directory, {
      "drover.yaml": stringify({ ...written, verify: "test ! -e BROKEN", agent: project.agent.config }),
    });
  }
  return { project, type };
}

test("the README's commands bring a task, and then the sample epic, to the merge gate in a new repository", async () => {
  const commands = commandsIn("README.md");
  // These two are run by the test of the demo, and by CI itself.
  const ofTheClone = commands.filter((line) => line.startsWith("npm")).map((line) => line.replace(/\s+#.*/, ""));
  expect(ofTheClone).toEqual(["npm ci && npm run demo", "npm ci && npm test"]);

  const { project, type } = newUser();
  for (const line of commands.filter((line) => !line.startsWith("npm"))) await type(line);
  expect(commands[0]).toMatch(/^drover do /);
  expect((await project.json("status")).epics).toMatchObject(Array(2).fill({ state: "ready-for-human-merge" }));
});

test("the first-epic guide goes from an idea to a merged epic", async () => {
  const draft = {
    id: "T1",
    title: "Export",
    description: "As CSV.",
    blockedBy: [],
    files: [],
    acceptance: ["It reads back."],
  };
  const { project, type } = newUser({
    decompose: says({ status: "done", summary: "CSV export", tickets: [draft] }),
    "T2 implement": `if [ "$N" = 1 ]; then ${says({ status: "questions", questions: ["Which folders?"] })}; fi`,
  });
  for (const line of commandsIn("docs/first-epic.md")) await type(line);

  expect(await project.status()).toMatchObject({ state: "merged", tickets: Array(3).fill({ state: "merged" }) });
  expect(await project.status("E2")).toMatchObject({ state: "awaiting-signoff" });
  expect(project.git("branch", "--list", "ticket/*")).toBe("");
});

test("the help puts every command in a group, and fits on one screen", async () => {
  const lines = String((await drover(["--help"])).stdout).split("\n");
  const grouped = lines.flatMap((line) => /^(?!More)[A-Z][\w ,]+: {2,}(.+)$/.exec(line)?.[1].split(", ") ?? []);
  expect(grouped.sort()).toEqual([...COMMANDS.keys()].sort());
  expect(lines.length).toBeLessThan(24);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

test("the reference names every command", () => {
  const missing = [...COMMANDS.keys()].filter((name) => !new RegExp(`\`${name}[ \`]`).test(read("docs/reference.md")));
  expect(missing).toEqual([]);
});

test.each(PAGES)("every link in %s leads somewhere", (page) => {
  const anchorsOf = (path: string) =>
    [...readFileSync(path, "utf8").matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
