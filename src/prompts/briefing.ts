import type { Role } from "../agents/roles.js";
import type { Focus } from "./focus.js";

/** All that a fresh worker is told. Every text here is data from people, agents or tools. */
export interface Briefing {
  role: Role;
  /** Set where other steps take over a part of what the role would otherwise do. */
  focus?: Focus;
  epic: { id: string; title: string; intent: string };
  /** Where the agent starts, if not at the top of the repository. */
  folder?: string;
  /** The operator's `verify` command. */
  verify: string;
  /** For `check`: the operator's question. It is the one text here that is an instruction. */
  check?: { name: string; prompt: string };
  /** For roles that write code: the operator's further commands that the work must pass. */
  commands?: { name: string; run: string }[];
  /** The decisions in force: those in the baseline were signed off or approved, and the rest are the delta. */
  canon: { id: string; text: string; baseline: boolean }[];
  ticket?: { id: string; title: string; description: string };
  /** For roles that look at the whole epic: `assess`, `coherence` and `epic-review`. `spec` gets its siblings. */
  tickets?: { id: string; title: string; description: string; state: string; blockedBy: string[]; files: string[] }[];
  /** For `decompose`: what the operator protects, beyond the built-in list. */
  protect?: string[];
  /** The spec and plan so far, by their paths in the worktree. */
  artifacts?: { kind: "spec" | "plan"; path: string; text: string }[];
  /** For `spec` and `plan`: the path in the worktree of the file to write. */
  artifactPath?: string;
  /** The work to judge or to build on: `git diff from to` shows all of it, and `text` may be only a part. */
  diff?: { from: string; to: string; text: string };
  /** For `coherence`, ahead of the landing: the merges before this one that have no verdict yet, oldest first. */
  unjudged?: { ticket: string | null; sha: string }[];
  /** For `epic-review`: merges whose final review did not get the frontier tier. */
  makeups?: { ticket: string; sha: string }[];
  /** Answers and notes from people, and the reasons why the ticket was sent back. */
  notes?: string[];
  findings?: string[];
  /** For a reviewer: what the authors said of their work, each under the name of its step. */
  reports?: string[];
  concerns?: string[];
  /** For a reviewer: what earlier reviews found, and the answer that each got. The oldest is first. */
  earlier?: { findings: string[]; answer: string }[];
  /** For `review`: what the guards found in the change, each with a question to answer. */
  guardQuestions?: string[];
  /** Source files that an agent wrote, and an ignore rule kept out of the change. */
  ignored?: string[];
  /** For `review`: there is no change, and the question is whether the ticket's work is already there. */
  alreadyDone?: boolean;
  /** For `resolve`: the files in conflict. The merge is committed with its markers in place. */
  conflicts?: string[];
  /** How the last attempt failed, or the output of the check that failed. */
  lastFailure?: string;
}
