import type { ChangedFile, CodeChange } from "./change.js";
import { type Finding, finding } from "./finding.js";
import { bare, coveredBy, isWithin } from "./globs.js";
import { fieldsOf, parseWithComments } from "./manifest.js";
import type { GuardSettings } from "./settings.js";
import { testRole } from "./test-files.js";
import type { TestChanges } from "./tests.js";

const LOCKFILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb?|go\.sum|gradle\.lockfile|(yarn|deno|Cargo|poetry|uv|pdm|Pipfile|Gemfile|composer)\.lock)$/;
/** A name and a version, a bare requirement, or the heading and brackets around them. */
const DEPENDENCY =
  /^(gem .*|(require )?\S+ v\d.*|[\w-]+ = (\{.*\}|"[\^~=<>]*[\d*].*")|["']?[\w.[\]-]+ ?([<>=~!]=.*|[<>].*)?["']?|\[[\w.-]*dependencies\]|require \(|[)\]]|)$/;
/** The files that list dependencies, each with the lines or settings that a new one adds. */
const MANIFESTS: [files: RegExp, added: RegExp][] = [
  [/(^|\/)(go\.mod|Cargo\.toml|pyproject\.toml|requirements[\w-]*\.txt|Gemfile)$/, DEPENDENCY],
  [/(^|\/)(package\.json|deno\.jsonc?)$/, /^\["(\w*[dD]ependencies|imports)"/],
  [
    /(^|\/)pom\.xml$/,
    /^(<\/?(dependenc(y|ies|yManagement)|exclusions?|groupId|artifactId|([\w.-]+[.-])?version|scope|type|classifier|optional)>[^<]*)*$/,
  ],
  [
    /(^|\/)build\.gradle(\.kts)?$/,
    /^(\w*([iI]mplementation|[aA]pi|Only|Processor|kapt|ksp)[ (].*|exclude[ (](group|module)\b.*|dependencies \{|\}|)$/,
  ],
  [/\.versions\.toml$/, /^([\w.-]+ *= *["{].*|\[(versions|libraries)\]|)$/],
];

/** Finds files outside the ticket's `files`. New tests and new dependencies go with any work, and are not outside. */
export async function scopeGuard(change: CodeChange, settings: GuardSettings, tests: TestChanges): Promise<Finding[]> {
  const { files, artifacts } = settings;
  if (files.length === 0) return [];
  const isInside = coveredBy(files);
  const roleOf = testRole(settings.tests);
  const findings: Finding[] = [];
  for (const file of change.files) {
    const { path, before, after } = file;
    if (isInside(path) || LOCKFILE.test(path) || (artifacts && isWithin(bare(artifacts), path))) continue;
    const role = roleOf(path);
    if (role && role !== "config" && (!before || tests.moves.has(path))) continue;
    if (await onlyAdds(change, file, role === "test")) continue;
    findings.push(finding("scope", [path], "Changes files outside the ticket's `files`", after));
  }
  return findings;
}

/** Whether a test file only gains lines, or a manifest only dependencies. */
async function onlyAdds(change: CodeChange, { path, before, after }: ChangedFile, isTest: boolean): Promise<boolean> {
  const [, dependency] = MANIFESTS.find(([files]) => files.test(path)) ?? [];
  if (!isTest && !dependency) return false;
  const [old, text] = [await change.textOf(before), await change.textOf(after)];
  if (old === undefined || text === undefined) return false;
  const [was, is] =
    dependency && /\.jsonc?$/.test(path) ? [settingsIn(old), settingsIn(text)] : [linesIn(old), linesIn(text)];
  if (![...was].every((line) => is.has(line))) return false;
  return isTest || [...is].every((line) => was.has(line) || dependency?.test(line));
}

function linesIn(text: string): Set<string> {
  return new Set(text.split("\n").map((line) => line.trim().replace(/,$/, "")));
}

function settingsIn(manifest: string): Set<string> {
  const settings = Object.entries(parseWithComments(manifest)).flatMap(([key, value]) =>
    /dependencies$|^imports$/i.test(key)
      ? Object.entries(fieldsOf(value)).map((entry) => [key, entry])
      : [[key, value]],
  );
  return new Set(settings.map((setting) => JSON.stringify(setting)));
}
