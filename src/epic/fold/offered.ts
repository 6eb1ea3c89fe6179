import { type Intent, isEmpty } from "../model/offered.js";
import type { Epic } from "../model/state.js";

// Each change makes a new object, so that whoever holds the old one can tell that it is out of date.

export function intend(epic: Epic, intent: Intent): void {
  const { settled = null, unsettled = [], rewritten = false } = epic.offered ?? {};
  const { branch, from, sha } = intent;
  const pushes = isEmpty(intent) ? [] : [{ branch, from, sha }];
  epic.offered = { ...intent, settled, unsettled: [...unsettled, ...pushes], rewritten };
}

/** The branch is at `sha`. Only a push that starts from there can still land. */
export function settle(epic: Epic, sha: string, byRewrite = false): void {
  if (!epic.offered) return;
  const { branch, unsettled } = epic.offered;
  const live = unsettled.filter((push) => push.branch === branch && push.from === sha && push.sha !== sha);
  const rewritten = epic.offered.rewritten || byRewrite;
  epic.offered = { ...epic.offered, settled: { branch, sha }, unsettled: live, rewritten };
}
