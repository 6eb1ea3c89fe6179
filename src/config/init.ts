import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { NAMED_KINDS } from "../agents/kinds.js";
import { fromFolder } from "../project-paths.js";
import { type Detected, detect } from "./detect.js";
import { loadConfig, readConfigFile } from "./load.js";
import { CONFIG_FILE, type ProjectFolder } from "./project-folder.js";
import { type Habits, type TeamRule, teamRules } from "./team-rules.js";

const SAMPLE_EPIC = fileURLToPath(new URL("../../examples/first-epic", import.meta.url));

export type Chosen = Detected & { rules: TeamRule[]; lfs: boolean };

export interface Initialised {
  /** Paths from the project's folder. */
  written: string[];
  kept: string[];
  /** What went into drover.yaml; null if it was already there. */
  detected: Chosen | null;
}

/** Writes whichever of drover.yaml and the epic E1 is missing. */
export async function initialise(
  project: ProjectFolder,
  verify: string | undefined,
  readHabits: (project: ProjectFolder) => Promise<Habits>,
): Promise<Initialised> {
  const { checkout, folder, directory: root } = project;
  const result: Initialised = { written: [], kept: [], detected: null };
  let epics: string | undefined = "epics";
  if (readConfigFile(root) === undefined) {
    result.detected = await choose(project, verify, readHabits);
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

/** What a first drover.yaml should say. A `verify` that is given outranks the one that is found. */
export async function choose(
  project: ProjectFolder,
  verify: string | undefined,
  readHabits: (project: ProjectFolder) => Promise<Habits>,
): Promise<Chosen> {
  const [found, habits] = await Promise.all([
    detect(project.checkout, process.env, project.directory),
    readHabits(project),
  ]);
  return { ...found, ...(verify?.trim() && { verify }), rules: teamRules(habits), lfs: habits.lfs };
}

export function starterConfig(chosen: Chosen): string {
  const { verify, setup, setupWhen, copy, remote, forge, forgeUrl, agent, rules } = chosen;
  const entries = [
    "# Every key is described in docs/configuration.md, in the drover package.\nversion: 1\n",
    entry("Must pass before any merge. Add your linter and type checker with &&.", { verify: verify ?? "" }),
    setup && entry("Runs once in each fresh worktree.", { setup }),
    setupWhen &&
      entry("What setup made is kept until one of these changes. Remove this if setup builds from source.", {
        setupWhen,
      }),
    copy.length > 0 && entry("Ignored files that each worktree gets. Agents can read them.", { copy }),
    remote && entry("Where the epic's branches and its journal are pushed.", { remote }),
    "# Drover pushes its journal and a branch for each ticket. To push only the finished epic; see docs/team-rules.md:\n# workRemote: local\n",
    entry(`${NAMED_KINDS.join(", ")}; or acp or command, with run: [your, program].`, {
      agent: { kind: agent ?? "claude" },
    }),
    entry("git prints a merge command. A hosted forge opens pull requests; see docs/services.md.", {
      forge: { kind: forge, url: forgeUrl },
    }),
    "# Tickets are files in epics/. They can be your forge's issues, or in Linear or Jira, as with:\n# tracker: { kind: jira, url: https://example.atlassian.net, project: ENG }\n",
    entry("The least agent runs a ticket: light 3, standard 5 (with a plan), full 11 (with a spec too).", {
      process: "standard",
    }),
    entry("How often a base branch that has moved is taken in between tickets, or never.", { baseEvery: "1h" }),
    ...ruleEntries(rules),
  ];
  return entries.filter(Boolean).join("\n");
}

function ruleEntries(rules: TeamRule[]): string[] {
  if (rules.length === 0) return [];
  const written = ({ key, value, why }: TeamRule): string => entry(why, { [key.replace("commit.", "")]: value });
  const ofCommits = rules.filter(({ key }) => key.startsWith("commit."));
  return [
    "# What follows is a guess at your team's rules; see docs/team-rules.md. drover doctor tries them on the remote.\n",
    ofCommits.length > 0
      ? `commit:\n${ofCommits
          .map(written)
          .join("")
          .replace(/^(?=.)/gm, "  ")}`
      : "",
    ...rules.filter((rule) => !ofCommits.includes(rule)).map(written),
  ];
}

/** A comment may hold a file's name, and that may hold a line break. */
function entry(comment: string, value: object): string {
  return `# ${comment.replace(/[\s\p{Cc}]+/gu, " ")}\n${stringify(value, { lineWidth: 0 })}`;
}
