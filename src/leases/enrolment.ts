import pLimit from "p-limit";
import { z } from "zod";
import { messageOf } from "../errors.js";
import { remoteAt } from "../git/checkout.js";
import type { Identity } from "./identity.js";
import { jsonIn } from "./json.js";
import type { Leases } from "./leases.js";
import { digest } from "./rules/digest.js";
import { awaitingKeys, memberOf } from "./rules/roster.js";
import type { Settings } from "./rules/settings.js";
import type { Branches } from "./stores/git/branches.js";
import { faultOf } from "./stores/git/faults.js";
import { fileText } from "./stores/git/format.js";
import { absoluteUrl } from "./stores/git/location.js";
import { readSmallFile, withMailbox } from "./stores/log/mailbox.js";

const FILE = "key.json";
const TIMEOUT_MS = 15_000;
const FORKS_AT_ONCE = 8;

const keySchema = z.object({ version: z.literal(1), publicKey: z.string().regex(/^[\w-]{43}$/) });

/** The branch is named for the store and the agent, so a fork of a fork inherits no key that would count. */
function onFork<T>(fork: string, storeId: string, agent: string, use: (branches: Branches) => Promise<T>): Promise<T> {
  const branch = `drover/keys/${digest(`${storeId}\n${agent}`).slice(0, 16)}`;
  return withMailbox({ remote: remoteAt(fork), branch }, TIMEOUT_MS, use);
}

/** Puts a volunteer's public key on their fork. Only the fork's owner can, which is what makes it theirs. */
export function publishKey(fork: string, storeId: string, { agent, publicKey }: Identity, now: number): Promise<void> {
  return onFork(fork, storeId, agent, async (branches) => {
    const { tip, text } = await readSmallFile(branches, FILE);
    if (keyIn(text) === publicKey) return;
    const files = new Map([[FILE, fileText({ version: 1, publicKey })]]);
    const message = "A volunteer's public key [skip ci]\n";
    const commit = { shard: 0, parent: tip, fromScratch: true, files, message, timeMs: now };
    const pushed = await branches.push(await branches.write([commit]));
    if (pushed.outcome !== "landed") throw faultOf(branches.location, "push to", pushed.result);
  });
}

/** Lists the key on the fork of each agent that has none. A listed key is never replaced. It gives what to tell. */
export async function enrolKeys(leases: Leases, settings: Settings, directory: string): Promise<string[]> {
  const limit = pLimit(FORKS_AT_ONCE);
  const told: string[] = [];
  const read = async ({ agent, fork }: { agent: string; fork: string }): Promise<[string, string][]> => {
    try {
      const url = absoluteUrl(fork, directory);
      const key = keyIn((await onFork(url, settings.storeId, agent, (one) => readSmallFile(one, FILE))).text);
      return key ? [[agent, key]] : [];
    } catch (error) {
      told.push(`The fork of ${agent} was not read for a key: ${messageOf(error)}`);
      return [];
    }
  };
  const found = await Promise.all(awaitingKeys(settings.roster).map((one) => limit(read, one)));
  let now = settings;
  for (const [agent, publicKey] of found.flat()) {
    const member = memberOf(now.roster, agent);
    if (!member) continue;
    now = await leases.configure({ member: { ...member, publicKey }, ifRevision: now.revision }, "the key on its fork");
    told.push(`${agent} has joined: the key on their fork is now on the roster.`);
  }
  return told;
}

function keyIn(text: string | undefined): string | undefined {
  return keySchema.safeParse(jsonIn(text)).data?.publicKey;
}
