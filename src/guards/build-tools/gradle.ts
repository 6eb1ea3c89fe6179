import { kept } from "../manifest.js";
import type { Trail } from "./trail.js";

/** A statement, or the head of a block, with the heads of the blocks that it is in. */
interface Statement {
  text: string;
  within: string[];
}

const SCRIPTS = /^(?!(.*\/)?src\/test\/).*(\.gradle(\.kts)?|(^|\/)(buildSrc|build-logic)\/.*\.(kts?|groovy|java))$/;
const PROPERTY_FILES = /(^|\/)gradle\.properties$/;
const STRING = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
const TOKEN = new RegExp(String.raw`${STRING.source}|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\w+|[^]`, "g");
/** What names a task that tests, or every task. */
const TESTING =
  /\b(tests?|check|\w*Test(Task)?|compileTest\w+|testClasses|allTasks|tasks\s*\.\s*(all|each|forEach|configureEach|whenTaskAdded))\b/;
/** What switches a task off, forgives it, or chooses its tests. */
const SWITCH =
  /\b(is|set|get)?(enabled|onlyIf|ignoreFailures|(in|ex)clude\w*|filter|dryRun|actions|testClassesDirs|scanForTestClasses|testNameIncludePatterns|upToDateWhen|failOnNo\w+|srcDirs(?=\s*=))\b|\bset(SrcDirs|DependsOn)\b|\bdependsOn\.(remove|clear)/i;
const OF_BUILD = /\b(set|get)?excludedTaskNames\b|\bstartParameter\.(set|is)?(dryRun|taskNames\s*[=(])/i;
const AS_USUAL = /\b((is)?enabled\W*true|ignoreFailures\W*false)\W*$/i;
/** These have an `exclude` or an `enabled` of their own. */
const ELSEWHERE = /\b(dependencies|configurations|reports|jacoco\w*|kover\w*|testLogging|resources)\b/;
const MAX_DEPTH = 50;

/** Protects the statements of any build script, and the properties, that decide which tests Gradle runs. */
export async function followGradle(trail: Trail): Promise<void> {
  if (!trail.isNew("gradle")) return;
  const what = `which tests ${trail.caller} runs through Gradle`;
  for (const path of trail.changed(SCRIPTS)) {
    trail.protect(path, what, (text, old) => {
      const now = statementsIn(text);
      return JSON.stringify([switchesIn(now), kept(neededIn(now), neededIn(statementsIn(old)))]);
    });
  }
  const propertyFiles = trail.changed(PROPERTY_FILES);
  const used = new Set<string>();
  for (const path of propertyFiles.length > 0 ? await trail.inBase(SCRIPTS) : []) {
    const switches = switchesIn(statementsIn(await trail.read(path))).join();
    for (const name of [...(switches.match(/[\w.-]+/g) ?? []), ...(switches.match(/\w+/g) ?? [])]) used.add(name);
  }
  const isUsed = (line: string): boolean => used.has(line.trim().split(/[\s=:]/)[0] ?? "");
  for (const path of propertyFiles) trail.protect(path, what, (text) => text.split(/\r?\n/).filter(isUsed).join("\n"));
}

/** A reading of Groovy and Kotlin that is good enough to tell what a statement is about. */
function statementsIn(script: string): Statement[] {
  const statements: Statement[] = [];
  const blocks: { head: string; brackets: number }[] = [];
  let [text, brackets] = ["", 0];
  for (const [token] of `${script}\n;`.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    if (token === "(" || token === "[") brackets++;
    if (token === ")" || token === "]") brackets--;
    const isEnd =
      /^[{};]$/.test(token) || (token === "\n" && brackets <= 0 && !/[,=.]$/.test(text.slice(-80).trimEnd()));
    if (!isEnd) {
      text += token;
      continue;
    }
    const head = text.trim().replace(/\s+/g, " ");
    if (head) statements.push({ text: head, within: blocks.slice(-MAX_DEPTH).map((block) => block.head) });
    if (token === "{") blocks.push({ head, brackets });
    [text, brackets] = ["", token === "}" ? (blocks.pop()?.brackets ?? 0) : 0];
  }
  return statements;
}

function switchesIn(statements: Statement[]): string[] {
  const found = statements.flatMap(({ text, within }) => {
    const whole = [...within, text];
    // A word in a string, such as a pattern of files, is no setting. It may be the name of a task.
    const code = whole.join(" { ").replace(STRING, (quoted) => (/^.:?\w+.$/.test(quoted) ? quoted : '""'));
    const bare = code.replace(STRING, '""');
    const isOfTests = TESTING.test(code) && SWITCH.test(bare) && !ELSEWHERE.test(bare) && !AS_USUAL.test(text);
    return isOfTests || OF_BUILD.test(bare) ? [whole.join(" { ")] : [];
  });
  return found.sort();
}

/** What a build may gain but not lose: its projects, and the framework without which no test is found. */
function neededIn(statements: Statement[]): string[] {
  return statements.flatMap(({ text, within }) => {
    if (!/^include(Build|Flat)?\b/.test(text) || within.length > 0) return text.match(/\buse(JUnit|TestNG)\w*/g) ?? [];
    return (text.match(STRING) ?? []).map((name) => name.replace(/^.:?|.$/g, ""));
  });
}
