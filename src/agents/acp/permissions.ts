import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { PermissionOption, RequestPermissionOutcome } from "@agentclientprotocol/sdk";
import { editsOf, type Role } from "../roles.js";
import type { ToolCall } from "./updates.js";

/** Where an agent works, and the files that it was asked for. Each path is absolute. */
interface Place {
  worktree: string;
  cwd: string;
  resultPath: string;
  artifactPath?: string | undefined;
}

const CHANGES = ["edit", "delete", "move"];

/** Whether the role may make the call. Every role may read, and run commands. */
export function isAllowed(role: Role, { kind, paths }: ToolCall, place: Place): boolean {
  const isAuthor = editsOf(role) === "files";
  // In another mode, it may stop asking.
  if (kind === "switch_mode") return isAuthor;
  if (!CHANGES.includes(kind ?? "")) return true;
  if (paths.length === 0) return editsOf(role) !== "nothing";
  const own = [place.resultPath, place.artifactPath ?? []].flat().map(real);
  return paths
    .map((path) => real(resolve(place.cwd, path)))
    .every((path) => own.includes(path) || (isAuthor && path.startsWith(`${real(place.worktree)}/`)));
}

/** For this once if it can be, since an agent may keep an "always" in the user's settings. */
export function answerFrom(options: PermissionOption[], allowed: boolean): RequestPermissionOutcome {
  const kinds = allowed ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
  const [option] = kinds.flatMap((wanted) => options.filter(({ kind }) => kind === wanted));
  return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
}

/** With links followed, as far as the path exists. */
function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
}
