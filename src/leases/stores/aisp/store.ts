import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { type Backoff, backoffMs } from "../../../backoff.js";
import { DroverError } from "../../../errors.js";
import type { Answer, Answers, LeaseCommand } from "../../rules/commands.js";
import { digest } from "../../rules/digest.js";
import { initialSettings } from "../../rules/settings.js";
import type { Store, StoreOptions } from "../../store.js";
import type { Pushed } from "../git/branches.js";
import { faultOf, NoStore } from "../git/faults.js";
import { nameOf } from "../git/location.js";
import { BUSY_WAIT } from "../git/pace.js";
import { openClaimsBranch } from "./branch.js";
import { checkClaimName, MAX_TTL_SECONDS, MIN_TTL_SECONDS } from "./format.js";
import { eventsOf } from "./grants.js";
import { agentKey, KeyNotes } from "./keys.js";
import { type Plan, plan } from "./plan.js";

const AFTER_LOSS: Backoff = { firstMs: 100, longestMs: 1600, jitter: 1 };

/** A claims branch that older scripts share. It stores no settings, so the unit cap is 1 and there is no other. */
export async function openStore(address: string, options: StoreOptions): Promise<Store> {
  const { clock, timeoutMs, create } = options;
  const branch = await openClaimsBranch(address, options);
  const { location } = branch;
  const keys = new KeyNotes(branch.root);
  const ttls = { minTtlMs: MIN_TTL_SECONDS * 1000, maxTtlMs: MAX_TTL_SECONDS * 1000 };
  const settings = initialSettings(`aisp-${digest(nameOf(location)).slice(0, 19)}`, ttls);
  const inTurn = pLimit(1);

  async function push(parent: string | undefined, { subject, files }: NonNullable<Plan["commit"]>): Promise<Pushed> {
    const message = `${subject}\n\nNonce: ${randomUUID()}\n`;
    const { git } = branch;
    return git.push(await git.write([{ shard: 0, parent, files, message, timeMs: clock.now() }]));
  }

  async function settle(command: LeaseCommand, key = ""): Promise<Answer> {
    const deadline = clock.monotonic() + BUSY_WAIT * timeoutMs;
    const agent = keys.agentOf(key);
    const isKnown = agent !== undefined && !(command.op === "acquire" && command.agent !== agent);
    const asAgent = isKnown && "keyHash" in command ? { ...command, keyHash: digest(agentKey(agent)) } : command;
    let tip = await branch.findTip();
    for (let losses = 1; ; losses++) {
      if (!tip) throw new NoStore(location);
      const { answer, commit } = plan(await branch.filesAt(tip), settings, asAgent, clock.now());
      // A released claim leaves no trace, so a repeat cannot be told from a claim that never was.
      if (isKnown && command.op === "release" && "reason" in answer && answer.reason === "not-holder")
        return { outcome: "released" };
      if (!commit) return answer;
      const holder = command.op === "acquire" ? command.agent : agent;
      if (holder !== undefined) keys.keep(key, holder);
      const pushed = await push(tip, commit);
      if (pushed.outcome === "landed") return answer;
      if (pushed.outcome === "unknown") throw faultOf(location, "push to", pushed.result);
      if (!isKnown) keys.drop(key);
      await clock.sleep(backoffMs(AFTER_LOSS, losses, Math.random));
      const lostAt: string = tip;
      tip = await branch.findTip();
      if (tip === lostAt || clock.monotonic() > deadline) throw faultOf(location, "push to", pushed.result);
    }
  }

  if (create && !isDeepStrictEqual(create, initialSettings(create.storeId))) throw noSettings();
  if (create && !(await branch.findTip()))
    await push(undefined, { subject: "Start the claims branch", files: new Map() });

  return {
    async submit<C extends LeaseCommand>(command: C, key?: string) {
      if (command.op === "configure") throw noSettings();
      if (command.op === "acquire") checkClaimName(command);
      return (await inTurn(settle, command, key)) as Answers[C["op"]];
    },
    async *history({ after }) {
      if (after !== undefined && !/^[0-9a-f]{40,64}$/.test(after)) {
        throw new DroverError("usage", "That cursor is not from a claims branch.", "Read from the start.");
      }
      const revisions = await branch.revisions(after);
      const last = revisions.at(-1);
      if (last) yield { events: revisions.flatMap(eventsOf), cursor: last.commit };
    },
    contention: async () => ({ attempts: 0, conflicts: 0, retries: 0, failedPushes: 0, contended: [] }),
    close: async () => undefined,
  };
}

function noSettings(): DroverError {
  return new DroverError("usage", "A claims branch has no settings.", "For caps or a roster, move to a git store.");
}
