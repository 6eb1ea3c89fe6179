import type { Epic } from "../../epic/model/state.js";
import { spentLeases } from "../../epic/rules/volunteering.js";
import { messageOf } from "../../errors.js";
import type { Settings } from "../../leases/rules/settings.js";
import type { Setting } from "../run/run.js";

/**
 * Ends volunteers' leases on tickets that are finished, or (`parked`) that take no offers now. On a signed log their own
 * release would wait for a sequencer, and that may be the driver that is leaving. An expiry would count against them.
 * `known` are the store's settings, if the caller has just read them.
 */
export async function endSpentLeases(
  { ports, policy }: Setting,
  epic: Epic,
  when: "running" | "parked",
  known?: Settings,
): Promise<void> {
  const { forks } = ports;
  if (!forks?.forceRelease || !epic.signoff) return;
  try {
    const { leases } = await ports.leases.list();
    if (leases.every(({ agent }) => agent === ports.host.agent)) return;
    const { roster } = known ?? (await forks.settings());
    for (const request of spentLeases(epic, policy, roster, leases, when)) await forks.forceRelease(request);
  } catch (error) {
    ports.report({ type: "note", text: `Volunteers' leases on finished work were not ended: ${messageOf(error)}` });
  }
}
