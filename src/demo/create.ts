import { cp, mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { TIERS } from "../agents/roles.js";
import { CONFIG_FILE } from "../config/project-folder.js";
import { DroverError, messageOf } from "../errors.js";
import { Git } from "../git/git.js";

export type DemoAgent = "stand-in" | "claude" | "codex";

const DEMO = fileURLToPath(new URL("../../examples/demo", import.meta.url));
const IDENTITY = { "user.name": "Drover demo", "user.email": "demo@drover.invalid" };

/** Makes a repository in a new or empty folder. Its one commit, on `main`, has a program, a config and the epic E1. */
export async function createDemo(directory: string, agent: DemoAgent): Promise<void> {
  await makeEmptyFolder(directory);
  await cp(join(DEMO, "project"), directory, { recursive: true });
  await writeFile(join(directory, CONFIG_FILE), configFor(agent));

  const git = new Git(directory);
  await git.run(["init", "--quiet", "--initial-branch=main"]);
  // In this repository alone, so that the demo and the merge that follows it need no identity and no passphrase.
  await git.run(["config", "commit.gpgsign", "false"]);
  for (const [key, value] of Object.entries(IDENTITY)) {
    if ((await git.attempt(["config", key])).exitCode !== 0) await git.run(["config", key, value]);
  }
  await git.run(["add", "--all", "--force"]);
  await git.run(["commit", "--quiet", "--message", "Read and print amounts of money"]);
}

async function makeEmptyFolder(directory: string): Promise<void> {
  try {
    await mkdir(directory, { recursive: true });
    if ((await readdir(directory)).length > 0) throw new Error("it is not empty");
  } catch (cause) {
    const message = `Cannot make the demo in ${directory}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Name a new or empty folder.", { cause });
  }
}

function configFor(agent: DemoAgent): string {
  const project = { verify: "node --test", base: "main" };
  if (agent !== "stand-in") {
    const note = "# A real model costs money: light takes 3 runs a ticket or more, and full takes 11 or more.";
    return `${stringify({ ...project, agent: { kind: agent } })}${note}\nprocess: light\n`;
  }
  const standIn = {
    agent: { kind: "command", run: [process.execPath, join(DEMO, "stand-in", "agent.mjs")] },
    models: Object.fromEntries(TIERS.map((tier) => [tier, "stand-in"])),
  };
  return `${stringify(project)}# A scripted stand-in for a model. It knows only this epic.\n${stringify(standIn)}`;
}
