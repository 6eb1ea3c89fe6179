import { DroverError } from "../../errors.js";
import type { GitResult } from "../../git/errors.js";
import { RefusedContentError } from "../../journal/errors.js";
import type { Move, Tips } from "../../journal/port.js";

/** A refusal is believed only if the same push meets it again after each of these pauses. */
const PAUSES_MS = [100, 500];

/** The remote said no, or hung up in the middle of the push. */
export interface Refusal {
  /** Undefined if it gave a verdict. Else what to throw, should it hang up on a harmless push too. */
  outage: DroverError | undefined;
  reasons: string;
}

interface Trials {
  /** True if it landed, and false if it lost its swap. */
  send(moves: Move[]): Promise<boolean | Refusal>;
  tips(): Promise<Tips>;
  /** The same move to a new commit that changes no file. Undefined if it carries no work. */
  emptied(move: Move): Promise<Move | undefined>;
  sleep(ms: number): Promise<void>;
}

/**
 * Pushes, and finds by trying whose fault a refusal is, since a remote can give any words for any reason. If the same
 * branches take a commit that changes nothing, the content is at fault. If not, the remote is.
 */
export async function pushOrBlame(moves: Move[], trials: Trials): Promise<boolean> {
  let sent = await pushUntilSure(moves, trials);
  if (typeof sent === "boolean") return sent;

  const harmless = (await Promise.all(moves.map(trials.emptied))).filter((move) => move !== undefined);
  if (harmless.length === 0) throw rejection(moves, sent);
  const tried = await trials.send(harmless);
  if (tried === false) return false;
  if (tried !== true) {
    // Without a verdict, it may have landed.
    if (tried.outage) await takeBack(harmless, trials);
    throw rejection(moves, sent);
  }
  // The remote may have been refusing everything, and have stopped just now.
  if (await takeBack(harmless, trials)) sent = await sendAndLook(moves, trials);
  if (typeof sent === "boolean") return sent;
  throw new RefusedContentError(sent.reasons);
}

/** Sends a push that is refused again after each pause. */
export async function pushUntilSure(moves: Move[], trials: Omit<Trials, "emptied">): Promise<boolean | Refusal> {
  let sent = await sendAndLook(moves, trials);
  for (const pauseMs of PAUSES_MS) {
    if (typeof sent === "boolean") return sent;
    await trials.sleep(pauseMs);
    sent = await sendAndLook(moves, trials);
  }
  return sent;
}

/** A push that failed while its branches moved has lost its swap, or has landed with its reply lost. */
async function sendAndLook(moves: Move[], trials: Omit<Trials, "emptied">): Promise<boolean | Refusal> {
  const sent = await trials.send(moves);
  if (typeof sent === "boolean") return sent;
  const tips = await trials.tips();
  if (moves.every(({ branch, from }) => (tips.get(branch) ?? null) === from)) return sent;
  if (sent.outage) throw sent.outage;
  return false;
}

/** Where the remote forbids this, the empty commit stays, and is later taken in like a person's push. */
async function takeBack(moves: Move[], trials: Trials): Promise<boolean> {
  const back = moves.map(({ branch, from, to }) => ({ branch, from: to, to: from }));
  return (await trials.send(back)) === true || (await trials.send(back)) === true;
}

function rejection(moves: Move[], { outage, reasons }: Refusal): DroverError {
  const branches = moves.map(({ branch }) => branch).join(" and ");
  const hint = "Let these branches accept Drover's pushes, and do not keep one checked out in the remote itself.";
  return outage ?? new DroverError("failure", `The remote rejected ${branches}:\n${reasons}`, hint);
}

/** What the remote said of a push that it refused, and then git's word for it. */
export function reasonsIn({ stdout, stderr }: GitResult): string {
  const verdicts = [...stdout.toString().matchAll(/^!\t.*\t(.+)$/gm)].map(([, verdict = ""]) => verdict);
  const lines = [...stderr.split("\n"), ...new Set(verdicts)].map((line) => line.trim());
  return lines.filter((line) => !/^(remote:|error: failed to push.*|)$/.test(line)).join("\n");
}
