import { posix } from "node:path";
import type { Assignment } from "../contract.js";

const FILES = ["CLAUDE.md", ".claude/CLAUDE.md"];

/**
 * The repository's instructions for Claude Code, from its top down to the project's folder. With only the user's
 * settings it loads none itself, and those in the worktree are the ticket's to edit.
 */
export async function guidanceFor({ role, readBase }: Assignment, folder = ""): Promise<string | undefined> {
  if (!readBase || role === "probe") return undefined;
  const names = folder.split("/").filter(Boolean);
  const folders = ["", ...names.map((_, index) => names.slice(0, index + 1).join("/"))];
  const texts = await readBase(folders.flatMap((above) => FILES.map((file) => posix.join(above, file))));
  const parts = [...texts].map(([path, text]) => `# The repository's ${path}, from its base branch\n\n${text}`);
  return parts.join("\n\n") || undefined;
}
