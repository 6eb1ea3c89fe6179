import { posix } from "node:path";
import { type ChangedFile, type CodeChange, type Edit, isFile } from "./change.js";
import { type Finding, finding } from "./finding.js";
import { bare, isWithin } from "./globs.js";
import type { GuardSettings } from "./settings.js";
import { type TestRole, testRole } from "./test-files.js";
import { testPartOf } from "./test-parts.js";
import type { TestChanges } from "./tests.js";

/** A run of `verify` on a tree that no commit has: one side of the change, with edits. */
export interface Trial {
  on: "head" | "base";
  edits: Edit[];
  /** The outcome of `verify` on which `finding` holds. */
  firesIf: "fails" | "passes";
  finding: Finding;
}

type RoleOf = (path: string) => TestRole | undefined;

const STEERS_RUNNER =
  /\b(?:process\.(?:exit|reallyExit)|os\.(?:_exit|Exit)|(?:sys|pytest)\.exit|System\.exit|func TestMain|def load_tests)\(/;

interface Graft extends Edit {
  /** Whether the other side had a part for the tests at all. */
  hadPart?: boolean;
  /** Whether the two sides differ in nothing else. */
  isAll?: boolean;
}

/** The new code with the earlier tests and runner's config. None is needed if the change only adds ordinary tests. */
export async function earlierTestsTrial(
  change: CodeChange,
  settings: GuardSettings,
  tests: TestChanges,
): Promise<Trial | undefined> {
  const roleOf = testRole(settings.tests);
  const carried = movedWithCode(change, tests, roleOf);
  const undone: { file: ChangedFile; edit: Graft; isCause: boolean }[] = [];
  for (const file of change.files.filter(({ path }) => !carried.has(path))) {
    const { path, before } = file;
    const role = (await fencesTestsOff(change, file, roleOf)) ? "config" : roleOf(path);
    // New tests are taken out too, since they may need the new fixtures. Rust's source may declare one as a module.
    if (role && !before && path.endsWith(".rs") && !/(^|\/)tests\//.test(path.replace(/.*src\//, ""))) continue;
    const edit: Graft | undefined = role ? { path, to: before } : await grafted(change, file, "head");
    if (!edit) continue;
    const isConfig = role ? role === "config" : !path.endsWith(".rs");
    const isCause =
      isConfig || (role ? before !== undefined || (await steersRunner(change, file, roleOf)) : edit.hadPart);
    undone.push({ file, edit, isCause: isCause === true });
  }
  if (!undone.some(({ isCause }) => isCause)) return undefined;

  const untested = await untestedFolders(change, roleOf);
  const kept = undone.filter(
    ({ file: { path, before } }) => (before && roleOf(path)) || !untested.some((folder) => isWithin(folder, path)),
  );
  const causes = kept.filter(({ isCause }) => isCause).map(({ file }) => file);
  if (causes.length === 0) return undefined;
  const why = "Changes tests or their runner's config, and `verify` fails on the new code with the earlier versions";
  const edits = kept.map(({ edit: { path, to } }) => ({ path, to }));
  return { on: "head", edits, firesIf: "fails", finding: about("tests", why, causes) };
}

/**
 * Both paths of each test file that moved, unchanged, together with some code. It could not run from its old place. Any
 * other is put back, since no name shows for sure whether the runner looks in the new place.
 */
function movedWithCode({ files }: CodeChange, { moves }: TestChanges, roleOf: RoleOf): Set<string> {
  const code = files.filter(({ path }) => !roleOf(path));
  const arrived = new Set(code.filter(({ before }) => !before).map(({ path }) => posix.basename(path)));
  const hasCodeMoved = code.some(({ path, after }) => !after && arrived.has(posix.basename(path)));
  return new Set(
    files.flatMap(({ path, before }) => {
      const to = moves.get(path);
      return to && to.after?.id === before?.id && (hasCodeMoved || !roleOf(path)) ? [path, to.path] : [];
    }),
  );
}

/** A new test file is harmless, unless it can end the whole run or choose what is run. */
async function steersRunner(change: CodeChange, { after }: ChangedFile, roleOf: RoleOf): Promise<boolean> {
  return isFile(after) && STEERS_RUNNER.test((await change.textOf(after)) ?? "") && hadTests(change, "", roleOf);
}

/** `go test ./...` passes over a folder that has a go.mod of its own. */
async function fencesTestsOff(change: CodeChange, { path, before }: ChangedFile, roleOf: RoleOf): Promise<boolean> {
  return !before && path.endsWith("/go.mod") && hadTests(change, posix.dirname(path), roleOf);
}

async function hadTests(change: CodeChange, folder: string, roleOf: RoleOf): Promise<boolean> {
  return [...(await change.list("base")).keys()].some((one) => isWithin(folder, one) && roleOf(one) === "test");
}

/** The packages that get their first tests. They have no earlier ones, and a runner that finds none fails. */
async function untestedFolders(change: CodeChange, roleOf: RoleOf): Promise<string[]> {
  const folders = change.files
    .filter(({ path }) => roleOf(path) === "config" || (testPartOf(path) && !path.endsWith(".rs")))
    .map(({ path }) => path.replace(/(^|\/)((\.config|\.cargo|__mocks__)\/.*|[^/]*)$/, ""));
  if (folders.length === 0) return [];
  const tests = [...(await change.list("base")).keys()].filter(
    (path) => roleOf(path) === "test" || path.endsWith(".rs"),
  );
  return folders.filter((folder) => !tests.some((path) => isWithin(folder, path)));
}

/** The base with the new tests alone. None is needed if the change adds no test, or nothing but tests. */
export async function proofTrial(
  change: CodeChange,
  settings: GuardSettings,
  { addsTests }: TestChanges,
): Promise<Trial | undefined> {
  const roleOf = testRole(settings.tests);
  const isArtifact = (path: string): boolean =>
    settings.artifacts !== undefined && isWithin(bare(settings.artifacts), path);
  if (!addsTests) return undefined;
  let changesCode = false;
  const edits: Edit[] = [];
  const tests: ChangedFile[] = [];
  for (const file of change.files) {
    const { path, after } = file;
    const edit: Graft | undefined = roleOf(path) ? { path, to: after } : await grafted(change, file, "base");
    changesCode ||= !roleOf(path) && !isArtifact(path) && !edit?.isAll;
    if (!edit) continue;
    edits.push({ path, to: edit.to });
    if (after && (roleOf(path) === "test" || path.endsWith(".rs"))) tests.push(file);
  }
  if (tests.length === 0 || !changesCode) return undefined;
  const why = "Adds tests that pass without the rest of the change";
  return { on: "base", edits, firesIf: "passes", finding: about("proof", why, tests) };
}

/** The file as one side has it, with the other side's part for the tests. None if the two parts are the same. */
async function grafted(
  change: CodeChange,
  { path, before, after }: ChangedFile,
  on: Trial["on"],
): Promise<Graft | undefined> {
  const part = testPartOf(path);
  const [kept, other] = on === "head" ? [after, before] : [before, after];
  if (!part || !isFile(kept)) return undefined;
  // A new module's tests are only new tests.
  if (!other && path.endsWith(".rs")) return undefined;
  const [text, donor = ""] = [await change.textOf(kept), await change.textOf(other)];
  if (text === undefined || part.of(text) === part.of(donor)) return undefined;
  const result = part.graft(text, donor);
  return {
    path,
    to: result ? { mode: kept.mode, text: result } : undefined,
    hadPart: part.of(donor) !== "",
    isAll: result === part.graft(donor, donor),
  };
}

function about(guard: "tests" | "proof", why: string, files: ChangedFile[]): Finding {
  return finding(
    guard,
    files.map(({ path }) => path),
    why,
    files.map(({ after }) => after),
  );
}
