import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that is removed when the test ends. */
export function scratch() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "drover-test-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}

export function git(directory: string, ...args: string[]) {
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false", "init.defaultBranch=main"];
  const options = settings.flatMap((setting) => ["-c", setting]);
  return execFileSync("git", [...options, "-C", directory, ...args], { encoding: "utf8", stdio: "pipe" }).trim();
}

export function writeFiles(directory: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
}
