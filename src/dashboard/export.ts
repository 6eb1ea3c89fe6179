import { isoTime } from "../clock.js";
import type { Context } from "../project/context.js";
import type { Story } from "../project/watch/contract.js";
import type { EpicWatcher } from "../project/watch/index.js";
import { leaseReport } from "../project/watch/leases.js";
import { documentOf } from "./document.js";

/** The page as it is now, with no server behind it. Workers' output stays on this host. */
export async function exportOf(context: Context, epics: EpicWatcher, id: string): Promise<string> {
  const report = await epics.report(id);
  const follower = await epics.follower(id);
  const subjects = [null, ...report.tickets.map((ticket) => ticket.id)];
  const stories = subjects.map((ticket): [string | null, Story] => [ticket, follower.story(ticket)]);
  const exported = { at: isoTime(context.ports.clock.now()), stories, leases: await leaseReport(context) };
  return documentOf({ report: { ...report, epics: [id], waitsElsewhere: [] }, exported });
}
