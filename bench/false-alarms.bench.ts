// Replays the latest commits of real repositories through the guards, as if each were a ticket.
// REPLAY lists them, with commas between, each as PATH=VERIFY. REPLAY_COMMITS is how many of each, and
// REPLAY_SHOW names the guards whose objections are printed, to be judged by eye.
import { withChange } from "../src/git/change.js";
import { Git } from "../src/git/git.js";
import { inspect } from "../src/guards/inspect.js";
import { type Objection, objectionsTo } from "../src/guards/objections.js";
import { DEFAULT_ACTIONS, type GuardSettings } from "../src/guards/settings.js";

const COLUMNS = [
  "commits",
  "secrets",
  "debris",
  "protected",
  "tests",
  "scope",
  "second verify",
  "stopped, own files",
  "stopped, no files",
] as const;
type Counts = Record<(typeof COLUMNS)[number], number>;

const none = (): Counts => Object.fromEntries(COLUMNS.map((column) => [column, 0])) as Counts;
const stops = (objections: Objection[]): boolean => objections.some(({ action }) => action !== "note");

async function replay(git: Git, commit: string, verify: string): Promise<Record<keyof Counts, boolean>> {
  return withChange(git, { base: `${commit}^`, head: commit }, async (change) => {
    const settings: GuardSettings = {
      guards: DEFAULT_ACTIONS,
      protect: [],
      verify,
      files: change.files.map(({ path }) => path),
      tickets: "epics",
      prompts: ".drover/prompts",
    };
    const { findings, trials } = await inspect(change, settings, []);
    // With no `files`, `scope` finds nothing and no protected path is signed off.
    const unlisted = objectionsTo(
      findings.filter(({ guard }) => guard !== "scope"),
      { ...settings, files: [] },
    );
    for (const { guard, action, why } of unlisted) {
      if (process.env.REPLAY_SHOW?.includes(guard)) console.log(`  ${commit.slice(0, 8)} ${guard} ${action}: ${why}`);
    }
    const fired = (name: string): boolean => findings.some(({ guard }) => guard === name);
    return {
      commits: true,
      secrets: fired("secrets"),
      debris: fired("debris"),
      protected: fired("protected"),
      tests: fired("tests"),
      scope: fired("scope"),
      "second verify": trials.length > 0,
      "stopped, own files": stops(objectionsTo(findings, settings)),
      "stopped, no files": stops(unlisted),
    };
  });
}

export async function run(): Promise<void> {
  if (!process.env.REPLAY) {
    console.log('Skipped: it needs clones to replay, as in REPLAY="../express=npm test,../cobra=make test".');
    return;
  }
  const total = none();
  const rows: Record<string, Counts> = {};
  for (const entry of process.env.REPLAY.split(",")) {
    const [, path, verify] = /^([^=]+)=(.+)$/.exec(entry) ?? [];
    if (!path || !verify) throw new Error(`REPLAY has "${entry}". Write each repository as PATH=VERIFY.`);
    const git = new Git(path);
    const count = `--max-count=${process.env.REPLAY_COMMITS ?? 100}`;
    const commits = (await git.run(["rev-list", "--min-parents=1", "--max-parents=1", count, "HEAD"])).split("\n");
    console.log(`${path}: ${commits.at(-1)?.slice(0, 8)} to ${commits[0]?.slice(0, 8)}, with verify: ${verify}`);
    const counts = none();
    for (const commit of commits) {
      const outcome = await replay(git, commit, verify);
      for (const column of COLUMNS.filter((column) => outcome[column])) {
        counts[column]++;
        total[column]++;
      }
    }
    rows[path] = counts;
  }
  console.table({ ...rows, all: total });
  const share = (count: number): string => `${((100 * count) / total.commits).toFixed(1)}%`;
  console.log(
    `Refused or asked about, with each commit's paths as its files: ${share(total["stopped, own files"])} (target: under 3%)`,
  );
  console.log(`Refused or asked about, with no files: ${share(total["stopped, no files"])}`);
}
