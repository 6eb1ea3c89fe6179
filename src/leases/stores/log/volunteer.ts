import { DroverError } from "../../../errors.js";
import { type Answer, denied, type LeaseCommand } from "../../rules/commands.js";
import { canonicalJson } from "../../rules/digest.js";
import type { StoreOptions } from "../../store.js";
import type { Branches } from "../git/branches.js";
import type { GitStore } from "../git/store.js";
import { MOST_REQUESTS, readMailbox, type SignedCommand, writeMailbox } from "./mailbox.js";

const POLL_MS = 1000;

/** Someone who can read the log, but push only to a fork. */
export class Volunteer {
  constructor(
    private readonly log: GitStore,
    private readonly fork: Branches,
    private readonly sign: (command: LeaseCommand) => SignedCommand,
    private readonly options: StoreOptions,
  ) {}

  /** An acquire may come back `pending`. The contract has no such answer to the rest, so they wait a while. */
  async ask(command: LeaseCommand): Promise<Answer> {
    const { clock, timeoutMs } = this.options;
    const deadline = clock.monotonic() + timeoutMs;
    do {
      const answer = await this.look(command);
      if (answer === "waiting" && command.op === "acquire") return { outcome: "pending" };
      if (typeof answer === "object") return answer;
      await clock.sleep(POLL_MS * Math.random());
    } while (clock.monotonic() < deadline);
    const hint = "It stays on your fork for an hour. Send it again to read the decision.";
    throw new DroverError("unavailable", "The sequencer has not yet decided the request.", hint);
  }

  /** Reads the answer from the log, or sees to it that the request is on the fork. */
  private async look(command: LeaseCommand): Promise<Answer | "waiting" | "raced"> {
    const mailbox = await readMailbox(this.fork);
    const posted = mailbox.requests ?? [];
    const { fates, answer, writes } = await this.log.transact(async (transaction) => {
      const old = posted.length > 0 ? await transaction.preview(posted) : { answers: [] };
      const { answers, changes } = await transaction.preview([this.sign(command)]);
      return { fates: old.answers.map(fateOf), answer: answers[0], writes: Boolean(changes?.events.length) };
    });
    const isSame = (other: LeaseCommand): boolean =>
      canonicalJson({ ...other, proof: undefined }) === canonicalJson({ ...command, proof: undefined });
    const own = fates.filter((_, index) => isSame(posted[index] ?? command));
    /** A release takes back the acquire of its key, if that is still undecided. */
    const isTakenBack = (other: LeaseCommand): boolean =>
      command.op === "release" &&
      other.op === "acquire" &&
      other.unit === command.unit &&
      other.keyHash === command.keyHash;
    // A decided renewal stays until its sender has seen it: nothing else tells it from one that was never sent.
    const others = posted.filter(
      (each, index) =>
        !isSame(each) &&
        !isTakenBack(each) &&
        (fates[index] === "waiting" || (fates[index] === "decided" && each.op === "renew")),
    );
    const post = (requests: SignedCommand[]): Promise<boolean> =>
      writeMailbox(this.fork, mailbox, requests, this.options.clock.now());

    const isRefused = answer !== undefined && "outcome" in answer && answer.outcome === "denied";
    const known = !writes || isRefused ? answer : own.includes("decided") ? await this.renewal(answer) : undefined;
    // Withdrawn, or the sequencer might later grant what its sender was told is taken.
    if (known) return (own.length === 0 && !posted.some(isTakenBack)) || (await post(others)) ? known : "raced";
    if (own.includes("waiting")) return "waiting";
    if (others.length >= MOST_REQUESTS) return denied("too-many-requests", "Too many requests await the sequencer.");
    return (await post([...others, this.sign(command)])) ? "waiting" : "raced";
  }

  /** The lease as the sequencer's renewal left it, given what one more renewal would make of it. */
  private async renewal(preview: Answer | undefined): Promise<Answer | undefined> {
    if (!preview || !("outcome" in preview) || preview.outcome !== "renewed") return undefined;
    const { leases } = await this.log.submit({ op: "inspect", unit: preview.lease.unit });
    const lease = leases.find(({ leaseId }) => leaseId === preview.lease.leaseId);
    return lease && { outcome: "renewed", lease, remainingMs: Date.parse(lease.expiresAt) - this.options.clock.now() };
  }
}

/** What became of a signed request, from the answer that it would get now. */
export function fateOf(answer: Answer): "waiting" | "decided" | "lapsed" | "forged" {
  const reason = "reason" in answer ? answer.reason : "";
  if (reason === "replayed") return "decided";
  if (reason === "deadline") return "lapsed";
  return ["unlisted", "wrong-store", "bad-signature"].includes(reason) ? "forged" : "waiting";
}
