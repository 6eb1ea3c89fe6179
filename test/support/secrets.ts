import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";

/** A made-up key, new each time. */
export const madeUpKey = () => `k9${randomBytes(15).toString("hex")}`;

/** A made-up token, in a form that secretlint knows. */
export const madeUpToken = () => `${["gh", "p_"].join("")}${randomBytes(18).toString("hex")}`;

/** All that a repository holds, on a branch or not: commits, the names in trees, and files. */
export function everyObjectIn(repository: string) {
  return execFileSync("git", ["-C", repository, "cat-file", "--batch-all-objects", "--batch"], { maxBuffer: 2 ** 30 });
}
