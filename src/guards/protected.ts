import { type ChangedFile, type CodeChange, isFile } from "./change.js";
import { type Finding, finding } from "./finding.js";
import { bare, coveredBy, isWithin } from "./globs.js";
import { fieldsOf, INSTALL_SCRIPTS, parseManifest, picked } from "./manifest.js";
import type { Reach, Reached } from "./reach.js";
import type { GuardSettings } from "./settings.js";
import { testRole } from "./test-files.js";

/** Names of files and folders, at any depth. In any letter case too: on macOS and Windows it is the same file. */
const BUILT_IN: [what: string, names: RegExp][] = [
  ["Drover's settings", named(String.raw`drover\.ya?ml|\.drover`)],
  [
    "how CI runs",
    named(
      String.raw`\.(github|gitea|forgejo)(/(workflows|actions)|$)|\.gitlab/ci|[^/]*\.gitlab-ci\.ya?ml|Jenkinsfile(\.\w+)?`,
      String.raw`\.(ci|circleci|buildkite|woodpecker|teamcity|semaphore|tekton|azure-pipelines)`,
      String.raw`(\.(travis|drone|woodpecker|cirrus)|\.?(appveyor|azure-pipelines)|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml`,
    ),
  ],
  ["who must review", named("CODEOWNERS")],
  [
    "the settings or instructions of agents",
    named(
      String.raw`\.(claude|codex|gemini|qwen|opencode|cursor|windsurf|agents)|\.(cursor|windsurf|cline)rules`,
      String.raw`(CLAUDE|AGENTS|GEMINI|QWEN)(\.local|\.override)?\.md$|\.mcp\.json|opencode\.jsonc?|\.aider\.conf\.yml`,
      String.raw`\.github/(copilot-instructions\.md|instructions)`,
    ),
  ],
  [
    "commit hooks",
    named(
      String.raw`\.(husky|githooks|git-hooks|lefthook)|\.?lefthook(-local)?\.\w+$|\.(pre-commit-config|overcommit)\.ya?ml`,
      String.raw`\.(huskyrc|lintstagedrc)(\.\w+)?|\.?simple-git-hooks\.\w+|(husky|lint-staged)\.config\.\w+`,
      // `core.hooksPath`, or a link in .git/hooks, can name any folder.
      String.raw`(pre-commit|commit-msg)(\.(ba)?sh)?$|\.commitlintrc(\.\w+)?|commitlint\.config\.\w+`,
    ),
  ],
  ["how git stores or fetches files", named(String.raw`\.(gitattributes|gitmodules|lfsconfig)`)],
  ["the programs that scripts run", named(String.raw`node_modules/\.bin`)],
];
const HOOK_KEYS = ["husky", "simple-git-hooks", "pre-commit", "lint-staged", "gitHooks", "commitlint"];
/** Among the tests, such a script runs the others. */
const RUNS_TESTS = /(^|\/)(run|runner|all|run[-_]?(all|tests?)(?:[-_]\w+)?)(\.\w+)?$/i;

function named(...patterns: string[]): RegExp {
  return new RegExp(`(^|/)(${patterns.join("|")})(/|$)`, "i");
}

/** Finds changes to what judges the ticket. */
export async function protectedGuard(change: CodeChange, settings: GuardSettings, reach: Reach): Promise<Finding[]> {
  const wholeOf = protectedByName(settings);
  const roleOf = testRole(settings.tests);
  const findings: Finding[] = [];
  for (const file of change.files) {
    const { path, after } = file;
    const reached = reach.files.filter((one) => one.path.toLowerCase() === path.toLowerCase());
    // A link or a submodule that stands where a folder would decides what every file under it says.
    const isFolder = [file.before, after].some((version) => version && !isFile(version));
    const under = isFolder ? reach.files.find((one) => one.path.startsWith(`${path}/`)) : undefined;
    const isForTestsGuard = roleOf(path) === "test" && !RUNS_TESTS.test(path);
    // The `tests` guard tries a changed test with `verify` alone, so it would miss one that a check runs.
    const whole = under ?? reached.find(({ part, besideVerify }) => !part && (besideVerify || !isForTestsGuard));
    const what = wholeOf(path) ?? whole?.what;
    const parts = [...reached.filter(({ part }) => part), ...partsOfManifest(file, reach)];
    findings.push(
      ...(what ? [finding("protected", [path], `Changes ${what}`, after)] : await changedParts(change, file, parts)),
    );
  }
  return findings;
}

/** What a path is, if its name alone protects it. */
export function protectedByName({
  protect,
  tickets,
  prompts,
}: Pick<GuardSettings, "protect" | "tickets" | "prompts">): (path: string) => string | undefined {
  const isListed = coveredBy(protect, { anyCase: true });
  const within = (folder: string | undefined, path: string): string | undefined => {
    const name = folder === undefined ? undefined : bare(folder).toLowerCase();
    return name !== undefined && isWithin(name, path.toLowerCase()) ? bare(path.slice(name.length)) : undefined;
  };
  return (path) => {
    if (within(prompts, path) !== undefined) return "the prompts of agents";
    if (/^([^/]+(\/[^/]+\.(md|markdown))|)$/i.test(within(tickets, path) ?? "none")) return "the tickets";
    return BUILT_IN.find(([, names]) => names.test(path))?.[0] ?? (isListed(path) ? "what `protect` lists" : undefined);
  };
}

/** What is protected in every package.json, wherever it is. */
function partsOfManifest({ path, after }: ChangedFile, { installer }: Reach): Reached[] {
  if (!/(^|\/)package\.json$/i.test(path)) return [];
  const hooks = (text: string): string => picked(parseManifest(text), HOOK_KEYS);
  const installs = (text: string): string => picked(fieldsOf(parseManifest(text).scripts), INSTALL_SCRIPTS);
  return [
    { path, what: "commit hooks", part: hooks },
    ...(installer && after ? [{ path, what: `the install scripts, which ${installer} runs`, part: installs }] : []),
  ];
}

async function changedParts(
  change: CodeChange,
  { path, before, after }: ChangedFile,
  parts: Reached[],
): Promise<Finding[]> {
  if (parts.length === 0) return [];
  const [old, text] = [await change.textOf(before), await change.textOf(after)];
  // What a link or a huge file says is not known, so it counts as changed.
  const isUnread = after !== undefined && (!isFile(after) || text === undefined);
  return parts.flatMap(({ what, part = String }) => {
    const now = part(text ?? "", old ?? "");
    if (!isUnread && part(old ?? "", old ?? "") === now) return [];
    return [finding("protected", [path], `Changes ${what}`, [what, isUnread ? after : now])];
  });
}
