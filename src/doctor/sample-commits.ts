import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Clone } from "../adapters/clone/clone.js";
import { commitTree } from "../adapters/clone/history.js";
import { GitRemote } from "../adapters/clone/remote.js";
import { mergeMessage, type TicketStory, ticketMessage } from "../commit-message.js";
import { JOURNAL_VERSION } from "../epic/model/events.js";
import { conformed } from "../leases/stores/git/branches.js";

const NOTE = "This is a trial by drover doctor. Its branch may be deleted.";
const SKIP_CI = "[skip ci]";
const STORY: TicketStory = { id: "T1", title: "Try the rules of this remote", labels: [], why: NOTE, summary: "" };

/** The base's files with a ticket's change, with its spec, and with both. */
export type SampleTrees = Record<"code" | "spec" | "both", string>;

export async function sampleTrees({ git }: Clone, base: string, code: string, spec: string): Promise<SampleTrees> {
  const blob = await git.run(["hash-object", "-w", "--stdin"], { input: `${NOTE}\n` });
  const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
  async function adding(start: string, path: string): Promise<string> {
    await git.run(["read-tree", start], { env });
    await git.run(["update-index", "--add", "--replace", "--cacheinfo", "100644", blob, path], { env });
    return git.run(["write-tree"], { env });
  }
  try {
    const withSpec = await adding(base, spec);
    return { spec: withSpec, code: await adding(base, code), both: await adding(withSpec, code) };
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

/** A commit of each kind that Drover pushes, written by the code that writes the real ones, as `clone.committer`. */
export class SampleCommits {
  constructor(
    private readonly clone: Clone,
    private readonly base: string,
    private readonly trees: SampleTrees,
  ) {}

  /** A ticket's branch, with its spec and its work, and the epic's branch once that is merged. */
  async withMerge(artifacts: boolean): Promise<{ ticket: string; epic: string }> {
    const { clone, base, trees } = this;
    const start = artifacts ? await commitTree(clone, trees.spec, [base], `Write the spec of ${STORY.id}`) : base;
    const ticket = await this.work(artifacts, start);
    const message = withoutCi(mergeMessage("E1", STORY));
    return { ticket, epic: await commitTree(clone, `${ticket}^{tree}`, [base, ticket], message) };
  }

  /** A ticket as one commit. */
  work(artifacts: boolean, parent = this.base): Promise<string> {
    const message = withoutCi(ticketMessage(STORY, this.clone.committer.style));
    return commitTree(this.clone, artifacts ? this.trees.both : this.trees.code, [parent], message);
  }

  /** The journal of an epic that is not signed off, and so is nothing to drive. */
  journal(at: string): Promise<string> {
    const header = {
      version: JOURNAL_VERSION,
      nonce: randomUUID(),
      at,
      by: { kind: "person", name: "doctor" },
    } as const;
    return new GitRemote(this.clone).seal({ ...header, events: [{ type: "paused" }] }, null);
  }

  /** As in a real one, the record is one long line. */
  lease(): Promise<string> {
    const record = JSON.stringify({ note: NOTE, nonce: randomUUID(), events: [{ event_type: "lease_acquired" }] });
    const message = `lease_acquired driver:trial ${SKIP_CI}\n\n${record}\n\nOrder: 1\n`;
    return new GitRemote(this.clone).record(conformed(message, this.clone.committer), null);
  }

  heartbeat(at: string): Promise<string> {
    return new GitRemote(this.clone).heartbeatCommit({ at, host: randomUUID(), outcome: "drover doctor" });
  }
}

/** Keeps the team's CI from building a branch that is about to be deleted. Trailers stay last. */
function withoutCi(message: string): string {
  return message.replace(NOTE, `${NOTE} ${SKIP_CI}`);
}
