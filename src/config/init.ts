import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { fromFolder } from "../project-paths.js";
import { type Detected, detect } from "./detect.js";
import { loadConfig, readConfigFile } from "./load.js";
import { CONFIG_FILE, type ProjectFolder } from "./project-folder.js";

const SAMPLE_EPIC = fileURLToPath(new URL("../../examples/first-epic", import.meta.url));

export interface Initialised {
  /** Paths from the project's folder. */
  written: string[];
  kept: string[];
  /** What went into drover.yaml; null if it was already there. */
  detected: Detected | null;
}

/** Writes whichever of drover.yaml and the epic E1 is missing. */
export async function initialise(project: ProjectFolder, verify: string | undefined): Promise<Initialised> {
  const { checkout, folder, directory: root } = project;
  const result: Initialised = { written: [], kept: [], detected: null };
  let epics: string | undefined = "epics";
  if (readConfigFile(root) === undefined) {
    result.detected = { ...(await detect(checkout, process.env, root)), ...(verify?.trim() && { verify }) };
    writeFileSync(join(root, CONFIG_FILE), starterConfig(result.detected), { flag: "wx" });
    result.written.push(CONFIG_FILE);
  } else {
    const { tracker } = await loadConfig(checkout.root, folder);
    epics = tracker.kind === "files" ? fromFolder(folder, tracker.dir) : undefined;
    result.kept.push(CONFIG_FILE);
  }
  if (epics === undefined) return result;

  // As a whole or not at all: a sample ticket must never join someone's own epic.
  const sample = join(epics, "E1");
  const exists = existsSync(resolve(root, sample));
  if (!exists) cpSync(SAMPLE_EPIC, resolve(root, sample), { recursive: true, force: false });
  result[exists ? "kept" : "written"].push(sample);
  return result;
}

function starterConfig({ verify, setup, copy, remote, forge, agent }: Detected): string {
  const entry = (comment: string, value: object): string => `# ${comment}\n${stringify(value, { lineWidth: 0 })}`;
  const entries = [
    "# Every key is described in docs/configuration.md, in the drover package.\nversion: 1\n",
    entry("Must pass before any merge. Add your linter and type checker with &&.", { verify: verify ?? "" }),
    setup && entry("Runs once in each fresh worktree.", { setup }),
    copy.length > 0 && entry("Ignored files that each worktree gets. Agents can read them.", { copy }),
    remote && entry("Where the epic's branches and its journal are pushed.", { remote }),
    entry("claude, codex, or command with run: [your, program].", { agent: { kind: agent ?? "claude" } }),
    entry("git prints a merge command; github opens pull requests.", { forge: { kind: forge } }),
    entry("The least agent runs a ticket: light 3, standard 5 (with a plan), full 11 (with a spec too).", {
      process: "standard",
    }),
  ];
  return entries.filter(Boolean).join("\n");
}
