import { type ChangedFile, type CodeChange, isFile, type Version } from "./change.js";
import { type Finding, finding, listed } from "./finding.js";
import type { Reach } from "./reach.js";
import type { GuardSettings } from "./settings.js";
import { type TestCase, type TestFile, testsIn } from "./test-cases.js";
import { hasTestName, staysInSight, type TestRole, testRole } from "./test-files.js";

interface Placed extends TestCase {
  path: string;
}

/** What became of the tests in the files that a change touches. */
export interface TestChanges {
  files: (ChangedFile & { was: TestFile; is: TestFile })[];
  /** Each earlier test, and what it is now, wherever and under whatever name. A deleted one has no entry. */
  heirs: Map<TestCase, Placed>;
  /** Test files that now have another path, at which the runner still finds them. */
  moves: Map<string, ChangedFile>;
  addsTests: boolean;
}

/** Past this many comparisons, tests are matched by name alone. */
const MAX_COMPARISONS = 1_000_000;

export async function testChanges(change: CodeChange, settings: GuardSettings, reach: Reach): Promise<TestChanges> {
  const roleOf = testRole(settings.tests);
  const inSight = staysInSight(settings.tests, reach.named);
  const files = await withTests(change, change.files, roleOf);

  const unclaimed = new Set(files.flatMap(({ path, is }) => is.cases.map((test): Placed => ({ ...test, path }))));
  const byName = grouped(unclaimed, ({ name }) => name);
  const heirs = new Map<TestCase, Placed>();
  const match = (among: (old: TestCase) => Iterable<Placed>, fits: (old: Placed, test: Placed) => boolean): void => {
    for (const { path, was } of files) {
      for (const old of was.cases.filter((test) => !heirs.has(test))) {
        const placed = { ...old, path };
        const heir = [...among(old)].find(
          (test) => unclaimed.has(test) && fits(placed, test) && inSight(path, test.path),
        );
        if (heir && unclaimed.delete(heir)) heirs.set(old, heir);
      }
    }
  };
  const namesakes = (old: TestCase): Placed[] => byName.get(old.name) ?? [];
  match(namesakes, (old, test) => old.path === test.path && old.skips === test.skips && isAlike(old, test));
  match(namesakes, (old, test) => old.path === test.path);
  match(namesakes, () => true);
  const lost = files.reduce((sum, { was }) => sum + was.cases.length, 0) - heirs.size;
  if (lost * unclaimed.size <= MAX_COMPARISONS) match(() => unclaimed, isAlike);

  const added = files.filter(({ before }) => !before);
  const byId = grouped(added, ({ after }) => after?.id);
  const byPath = grouped(added, ({ path }) => path);
  const byStem = grouped(added, ({ path }) => stemOf(path));
  const moves = new Map<string, ChangedFile>();
  for (const { path, before, was } of files.filter(({ after }) => !after)) {
    const [first] = was.cases.flatMap((test) => heirs.get(test) ?? []);
    const candidates = [
      ...(byId.get(before?.id) ?? []),
      ...((first ? byPath.get(first.path) : byStem.get(stemOf(path))) ?? []),
    ];
    const to = candidates.find((file) => inSight(path, file.path));
    if (to) moves.set(path, to);
  }
  const destinations = new Set([...moves.values()].map(({ path }) => path));
  const addsFile = added.some(({ path }) => hasTestName(path) && !destinations.has(path));
  return { files, heirs, moves, addsTests: unclaimed.size > 0 || addsFile };
}

/** Those of the files that may hold tests, each with the tests of its two versions. */
async function withTests(
  change: CodeChange,
  changed: ChangedFile[],
  roleOf: (path: string) => TestRole | undefined,
): Promise<TestChanges["files"]> {
  const read = async (path: string, version: Version | undefined): Promise<TestFile> =>
    testsIn(path, (isFile(version) && (await change.textOf(version))) || "");
  const files: TestChanges["files"] = [];
  for (const file of changed) {
    const role = roleOf(file.path);
    if (role !== "test" && !(role === undefined && file.path.endsWith(".rs"))) continue;
    files.push({ ...file, was: await read(file.path, file.before), is: await read(file.path, file.after) });
  }
  return files;
}

/**
 * Finds tests that one of the ticket's commits added, and a later one deleted or skipped. The change as a whole shows
 * no trace of that, and it is the easiest way for a fixer to get a new test out of its way.
 */
export async function ownTestsGuard(
  change: CodeChange,
  settings: GuardSettings,
  { files }: TestChanges,
): Promise<Finding[]> {
  const roleOf = testRole(settings.tests);
  const final = files.flatMap(({ is }) => is.cases);
  const byName = grouped(final, ({ name }) => name);
  const earlier = change.commits.slice(0, -1).flatMap((commit) => commit.files);
  const ofBase = new Set(files.flatMap(({ was }) => was.cases.map(({ name }) => name)));
  const lost = new Map<string, { path: string; verb: string; name: string }>();
  let comparisons = 0;
  for (const { path, was, is } of await withTests(change, earlier, roleOf)) {
    const had = new Set(was.cases.map(({ name }) => name));
    for (const test of is.cases.filter(({ name }) => !had.has(name) && !ofBase.has(name))) {
      const { name, skips } = test;
      const named = byName.get(name);
      if (!named) comparisons += final.length;
      const heirs = named ?? (comparisons > MAX_COMPARISONS ? [] : final.filter((other) => isAlike(test, other)));
      if (!heirs.some((heir) => heir.skips <= skips))
        lost.set(`${path}\0${name}`, { path, name, verb: heirs.length > 0 ? "skips" : "deletes" });
    }
  }
  return [...grouped(lost.values(), ({ path, verb }) => `${verb}\0${path}`)].map(([key, tests]) => {
    const [verb, path = ""] = key.split("\0");
    const names = tests.map(({ name }) => name);
    return { ...finding("tests", [path], `Adds and later ${verb} ${theTests(names)}`, [key, names]), onlyNote: true };
  });
}

function theTests(names: string[]): string {
  return `the test${names.length > 1 ? "s" : ""} ${listed(names.map((name) => `"${name}"`))}`;
}

/** Finds tests that are deleted, skipped or made the only one. */
export function testsGuard({ files, heirs, moves }: TestChanges): Finding[] {
  const origins = new Map(files.map(({ path, was }) => [moves.get(path)?.path, was]));
  return files.flatMap(({ path, before, after, was, is }) => {
    const about = (verb: string, tests: TestCase[]): Finding[] => {
      const names = tests.map(({ name }) => name);
      return names.length > 0 ? [finding("tests", [path], `${verb} ${theTests(names)}`, [verb, names])] : [];
    };
    const deleted = was.cases.filter((test) => !heirs.has(test));
    const skipped = was.cases.filter((test) => (heirs.get(test)?.skips ?? 0) > test.skips);
    const origin = origins.get(path) ?? was;
    // A shell test is often a whole script, with no cases inside.
    const isWhole = was.cases.length === 0 && (hasTestName(path) || /\.(ba)?sh$/.test(path));
    const isGone = before && !isFile(after) && isFile(before) && !moves.has(path);
    const whole = (why: string, content: unknown): Finding[] => [finding("tests", [path], why, content)];
    return [
      ...(isGone && (isWhole || (deleted.length > 0 && deleted.length === was.cases.length))
        ? whole("Deletes a file of tests, or moves it to where the runner does not look", "deleted")
        : about("Deletes", deleted)),
      ...about("Skips", skipped),
      ...(before && isWhole && is.skips > was.skips ? whole("Skips a file of tests", after) : []),
      ...(is.onlies > origin.onlies ? whole("Marks a test as the only one to run", ["only", is.onlies]) : []),
    ];
  });
}

/** Whether most of the earlier test's statements are still there. */
function isAlike(old: TestCase, test: TestCase): boolean {
  return old.body.filter((line) => test.body.includes(line)).length > old.body.length / 2;
}

function grouped<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}

function stemOf(path: string): string {
  return path.replace(/^.*\/|\.\w+$/g, "");
}
