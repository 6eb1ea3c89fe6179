import { coveredBy } from "./globs.js";

/** `support` is what tests read or import: snapshots, fixtures and the like. */
export type TestRole = "test" | "support" | "config";

const CODE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|scala|groovy|rb|sh|bash|bats|php|cs|exs|swift|dart|c|cc|cpp|t)$/;
/** Names by which runners find their tests. */
const TEST_NAME = new RegExp(
  [
    String.raw`[._-](test|spec|cy|e2e)\.[cm]?[jt]sx?$|(^|/)test(-[^/]+)?\.[cm]?[jt]s$|(^|/)__tests__/.*\.[cm]?[jt]sx?$`,
    String.raw`(^|/)test_[^/]*\.(py|rb|sh|bash|c|cc|cpp)$|_test\.(py|go|rb|sh|bash|rs|exs|dart|c|cc|cpp)$|(^|/)tests?\.(py|rs)$`,
    String.raw`_spec\.(rb|sh)$|\.(test|spec)\.(sh|bash)$|\.bats$`,
    String.raw`(Tests?|TestCase|[a-z]IT)\.(java|kt|scala|groovy|php|cs|swift)$|(^|/)Test[A-Z][^/]*\.java$`,
  ].join("|"),
);
const TEST_FOLDER = /(^|\/)(tests?|__tests__|e2e)\/|(^|\/)specs?\/.*\.(rb|[cm]?[jt]sx?|sh)$/i;
const SUPPORT = /(^|\/)(__snapshots__|__fixtures__|testdata|test[-_](data|fixtures))\/|\.(snap|golden|ambr)$/;
const BESIDE_TESTS = /(^|\/)(fixtures?|support|helpers?|snapshots|node_modules)\//;
const TOOL = /(^|\/)(scripts?|tools|bin)\/test[^/]*$/;
const RUNNER_CONFIG = new RegExp(
  [
    String.raw`(^|/)((jest|vitest|playwright|cypress|ava|karma|wdio)[.-](config|conf|workspace|setup)(\.[\w-]+)*\.\w+`,
    String.raw`setupTests\.\w+|\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?|mocha\.opts|jasmine\.json|bunfig\.toml`,
    String.raw`\.?pytest\.(ini|toml)|conftest\.py|(site|user)customize\.py|tox\.(ini|toml)|\.coveragerc`,
    String.raw`nextest\.toml|\.cargo/config(\.toml)?|\.rspec|(spec|rails|test)_helper\.rb`,
    String.raw`phpunit\.xml(\.dist)?|junit-platform\.properties|testng\.xml|__mocks__/.*)$`,
  ].join("|"),
);
/** Folders that runners pass over, or that are named for being passed over. */
const PASSED_OVER =
  /(^|\/)(\.[^/]+|node_modules|testdata|vendor|fixtures?|_*(skip|skipped|disabled|ignored?|old))\/|(^|\/)[_.].*\.go$/;

/** What a path is to the tests, by the `tests` globs if there are any and otherwise by its name. */
export function testRole(globs: readonly string[] | undefined): (path: string) => TestRole | undefined {
  const isListed = globs && coveredBy(globs);
  return (path) => {
    if (RUNNER_CONFIG.test(path)) return "config";
    if (SUPPORT.test(path)) return "support";
    if (isListed) return isListed(path) ? "test" : undefined;
    if (TEST_NAME.test(path) && !TOOL.test(path)) return "test";
    if (!TEST_FOLDER.test(path)) return undefined;
    return CODE.test(path) && !BESIDE_TESTS.test(path) ? "test" : "support";
  };
}

export function hasTestName(path: string): boolean {
  return TEST_NAME.test(path);
}

/** Whether a runner that found tests at one path is likely to find them at another. `named` is what `verify` names. */
export function staysInSight(
  globs: readonly string[] | undefined,
  named: readonly string[],
): (from: string, to: string) => boolean {
  const roleOf = testRole(globs);
  let isNamed: ((path: string) => boolean) | undefined;
  return (from, to) => {
    if (from === to) return true;
    if (PASSED_OVER.test(to) && !PASSED_OVER.test(from)) return false;
    // Rust finds a test in any module.
    if (from.endsWith(".rs")) return to.endsWith(".rs");
    if (roleOf(to) !== "test" || (hasTestName(from) && !hasTestName(to))) return false;
    isNamed ??= coveredBy(named.filter((word) => word !== "" && word.length < 1000));
    return isNamed(to) || !isNamed(from);
  };
}
