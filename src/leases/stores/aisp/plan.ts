import { type Answer, denied, type LeaseCommand } from "../../rules/commands.js";
import { decide } from "../../rules/decide.js";
import type { Settings } from "../../rules/settings.js";
import { leaseOf } from "../../rules/state.js";
import { type Claim, claimPath, formatClaim, liveUntil, parseClaim } from "./format.js";
import { grantOf, SUBSTRATE } from "./grants.js";

export interface Plan {
  /** An answer that looked at every file names those without readable times, if there are any. */
  answer: Answer & { unreadable?: string[] };
  /** Undefined deletes a file. */
  commit?: { subject: string; files: Map<string, string | undefined> };
}

/** Decides a command by the common rules, and writes the result as the old scripts would. */
export function plan(files: Map<string, string>, settings: Settings, command: LeaseCommand, now: number): Plan {
  const claims = [...files].map(([path, text]) => ({ path, claim: parseClaim(path, text) }));
  const unreadable = claims.filter(({ claim }) => !claim).map(({ path }) => path);
  if (command.op === "acquire" && unreadable.includes(claimPath(command))) {
    return { answer: denied("unreadable", `${claimPath(command)} has no readable times. Mend or delete it by hand.`) };
  }
  const grants = claims.flatMap(({ claim }) => (claim ? grantOf(claim) : []));
  // The old scripts count whole seconds, and a claim is live through its last one.
  const second = Math.floor(now / 1000) * 1000;
  const { answers, changes } = decide(
    { settings, substrate: SUBSTRATE, token: 0, grants, marks: [] },
    [command],
    second - 1,
  );
  const isSurvey = command.op === "list" || command.op === "expire";
  const answer = { ...(answers[0] as Answer), ...(isSurvey && unreadable.length > 0 && { unreadable }) };

  const [put] = changes?.put ?? [];
  if (put) {
    const claim: Claim = {
      unit: put.unit,
      agent: put.agent,
      claimedAt: second,
      ttlSeconds: Math.ceil(put.ttlMs / 1000),
    };
    return {
      answer: { ...answer, lease: leaseOf(grantOf(claim), SUBSTRATE), remainingMs: liveUntil(claim) - now } as Answer,
      commit: {
        subject: `claim: ${claim.unit} ${claim.agent}`,
        files: new Map([[claimPath(claim), formatClaim(claim)]]),
      },
    };
  }
  const ended = changes?.remove ?? [];
  if (!ended[0]) return { answer };
  const subject =
    command.op === "expire" ? `reap: ${ended.length} expired claim(s)` : `release: ${ended[0].unit} ${ended[0].agent}`;
  return { answer, commit: { subject, files: new Map(ended.map((grant) => [claimPath(grant), undefined])) } };
}
