import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export interface Project {
  folder: string;
  work: string;
  remote: string;
  env: NodeJS.ProcessEnv;
}

export function git(directory: string, args: string[], input?: string): string {
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];
  return execFileSync("git", [...identity, "-C", directory, ...args], {
    input,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
}

export function drover({ work, env }: Project, args: string[], nodeOptions: string[] = []): string {
  return execFileSync(process.execPath, [...nodeOptions, BIN, ...args], {
    cwd: work,
    env,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 28,
  });
}

/** A repository with a bare remote on the same disk, and the epic E1 of independent tickets, signed off. */
export function signedOff(root: string, tickets: number, config: object, files = 0): Project {
  const folder = mkdtempSync(join(root, "project-"));
  const project = {
    folder,
    work: join(folder, "work"),
    remote: join(folder, "remote.git"),
    env: { ...process.env, DROVER_STATE_DIR: join(folder, "state") },
  };
  const { work, remote } = project;
  mkdirSync(join(work, "epics", "E1"), { recursive: true });
  writeFileSync(join(work, "drover.yaml"), JSON.stringify({ verify: "true", ...config }));
  writeFileSync(join(work, "epics", "E1", "epic.md"), "# An epic\n");
  for (let n = 1; n <= tickets; n++)
    writeFileSync(join(work, "epics", "E1", `T${n}.md`), `# Ticket ${n}\n\n${"What is wanted. ".repeat(30)}\n`);
  git(folder, ["init", "--bare", "--initial-branch=main", remote]);
  git(work, ["init", "--initial-branch=main"]);
  git(work, ["add", "drover.yaml"]);
  git(work, ["commit", "-m", "Start"]);
  if (files > 0) addFiles(work, files);
  git(work, ["remote", "add", "origin", remote]);
  git(work, ["push", "origin", "main"]);
  drover(project, ["signoff", "E1"]);
  return project;
}

/** One more commit, with small source files, 30 to a folder. Only Drover checks them out. */
function addFiles(work: string, files: number): void {
  const header = "commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\ndata 5\nFiles\n";
  const additions = Array.from({ length: files }, (_, n) => {
    const folder = Math.floor(n / 30);
    const text = `export const value${n} = ${n};\n`;
    return `M 100644 inline src/part${folder % 30}/module${folder}/file${n}.ts\ndata ${text.length}\n${text}`;
  });
  git(work, ["fast-import", "--quiet"], `${header}from refs/heads/main^0\n${additions.join("")}`);
}

export async function timeMs(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** How long one whole `drover drive` takes. It must bring the epic to its end. */
export async function driveMs(project: Project): Promise<number> {
  const ms = await timeMs(() => drover(project, ["drive"]));
  const { state } = JSON.parse(drover(project, ["status", "E1", "--json"]));
  if (state !== "ready-for-human-merge") throw new Error(`The epic ended as ${state}.`);
  return ms;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}
