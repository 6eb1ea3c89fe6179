import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { RemoteAddress } from "../../../git/checkout.js";
import { jsonIn } from "../../json.js";
import type { LeaseCommand, Proof } from "../../rules/commands.js";
import { digest } from "../../rules/digest.js";
import { signedCommandSchema } from "../../schemas.js";
import { Branches } from "../git/branches.js";
import { Cache } from "../git/cache.js";
import { faultOf } from "../git/faults.js";
import { fileText } from "../git/format.js";
import type { Location } from "../git/location.js";

export type SignedCommand = LeaseCommand & { proof: Proof };

export const MOST_REQUESTS = 16;
const MOST_BYTES = 128 * 1024;
const MOST_FETCHED_BYTES = 4 * 2 ** 20;
const FILE = "requests.json";

const mailboxSchema = z.object({ version: z.literal(1), requests: z.array(signedCommandSchema).max(MOST_REQUESTS) });

interface Mailbox {
  tip: string | undefined;
  /** Undefined if the branch holds something else, or too much. */
  requests: SignedCommand[] | undefined;
}

/** Each agent has a branch of its own on its owner's fork, for each store. */
export function mailboxAt(fork: RemoteAddress, storeId: string, agent: string): Location {
  return { remote: fork, branch: `drover/requests/${digest(`${storeId}\n${agent}`).slice(0, 16)}` };
}

/** A mailbox is one small file, and may be a stranger's, so nothing fetched from it is kept. */
export async function withMailbox<T>(
  location: Location,
  timeoutMs: number,
  use: (branches: Branches) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(tmpdir(), "drover-fork-"));
  try {
    return await use(
      new Branches(location, new Cache(scratch), timeoutMs, { folder: scratch, bytes: MOST_FETCHED_BYTES }),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 2 });
  }
}

export async function readMailbox(branches: Branches): Promise<Mailbox> {
  const { tip, text } = await readSmallFile(branches, FILE);
  return { tip, requests: tip === undefined ? [] : mailboxSchema.safeParse(jsonIn(text)).data?.requests };
}

/** There is no text if the branch or the file is missing, or the file is too large. */
export async function readSmallFile(branches: Branches, file: string): Promise<{ tip?: string; text?: string }> {
  const tip = (await branches.fetch([0], [])).get(0);
  if (tip === undefined) return {};
  const { stdout } = await branches.local(["cat-file", "--batch-check=%(objectsize)"], `${tip}:${file}\n`);
  if (!(Number(stdout.toString()) <= MOST_BYTES)) return { tip };
  return { tip, text: (await branches.read([`${tip}:${file}`]))[0] };
}

/** False if another process of the same agent wrote first. */
export async function writeMailbox(
  branches: Branches,
  old: Mailbox,
  requests: SignedCommand[],
  now: number,
): Promise<boolean> {
  const files = new Map([[FILE, fileText({ version: 1, requests })]]);
  const message = "Lease requests [skip ci]\n";
  const swaps = await branches.write([{ shard: 0, parent: old.tip, fromScratch: true, files, message, timeMs: now }]);
  const pushed = await branches.push(swaps);
  if (pushed.outcome === "landed") return true;
  if ((await readMailbox(branches)).tip !== old.tip) return false;
  throw faultOf(branches.location, "push to", pushed.result);
}
