import pLimit from "p-limit";
import { DroverError, messageOf } from "../../../errors.js";
import { remoteAt } from "../../../git/checkout.js";
import { type OpenOptions, withDefaults } from "../../open-options.js";
import type { Answer, Op } from "../../rules/commands.js";
import { standingOf } from "../../rules/policy.js";
import { ownerOf } from "../../rules/roster.js";
import type { Settings } from "../../rules/settings.js";
import type { StoreOptions } from "../../store.js";
import { absoluteUrl } from "../git/location.js";
import { writerRefusal } from "./entry.js";
import { mailboxAt, readMailbox, type SignedCommand, withMailbox } from "./mailbox.js";
import { openLog } from "./store.js";
import { fateOf } from "./volunteer.js";

interface Sequenced {
  decided: { agent: string; op: Op; unit?: string; outcome: string; reason?: string }[];
  /** Forks that could not be read, and requests that were not their agent's. Neither holds up the rest. */
  skipped: { agent: string; why: string }[];
}

const FORKS_AT_ONCE = 8;

/** One pass of the sequencer: appends the new requests on the roster's forks to the log. It runs no fork's code. */
export async function sequenceRequests(address: string, given: OpenOptions = {}): Promise<Sequenced> {
  const options = await withDefaults(given);
  const { identity } = options;
  if (!identity)
    throw new DroverError("usage", "The sequencer has no key.", "Set DROVER_IDENTITY to its identity file.");
  const log = await openLog(address, options, identity);
  const { settings } = await log.submit({ op: "settings" });
  const refusal = writerRefusal(settings, identity);
  if (refusal) throw new DroverError("denied", `The sequencer may not write: ${refusal.detail}`, "Use a listed key.");

  const skipped: Sequenced["skipped"] = [];
  const limit = pLimit(FORKS_AT_ONCE);
  const mailboxes = (settings.roster?.members ?? []).map(({ agent }) =>
    limit(requestsOf, agent, settings, options).catch((error: unknown) => {
      skipped.push({ agent, why: messageOf(error) });
      return [];
    }),
  );
  // By deadline, which is roughly by age: the order of the roster should not decide who wins a unit.
  const posted = (await Promise.all(mailboxes)).flat().sort((a, b) => a.proof.deadline - b.proof.deadline);
  if (posted.length === 0) return { decided: [], skipped };
  const fates = (await log.transact((transaction) => transaction.preview(posted))).answers.map(fateOf);
  for (const { proof } of posted.filter((_, index) => fates[index] === "forged")) {
    skipped.push({ agent: proof.signer, why: "A request was not signed for this store by the key on the roster." });
  }
  const waiting = posted.filter((_, index) => fates[index] === "waiting");
  const decided = await Promise.all(waiting.map(async (request) => reportOf(request, await log.submit(request))));
  return { decided, skipped };
}

async function requestsOf(agent: string, settings: Settings, options: StoreOptions): Promise<SignedCommand[]> {
  const standing = standingOf(settings, { agent });
  const fork = standing && "owner" in standing ? ownerOf(settings.roster, standing.owner)?.fork : undefined;
  if (fork === undefined) return [];
  const mailbox = mailboxAt(remoteAt(absoluteUrl(fork, options.directory)), settings.storeId, agent);
  const { requests } = await withMailbox(mailbox, options.timeoutMs, readMailbox);
  if (requests?.every(({ proof }) => proof.signer === agent)) return requests;
  throw new Error(`The branch ${mailbox.branch} of its fork does not hold a valid list of its own requests.`);
}

function reportOf(request: SignedCommand, answer: Answer): Sequenced["decided"][number] {
  return {
    agent: request.proof.signer,
    op: request.op,
    unit: "unit" in request ? request.unit : undefined,
    outcome: "outcome" in answer ? answer.outcome : "done",
    reason: "reason" in answer ? answer.reason : undefined,
  };
}
