import type { Config } from "../config/config.js";
import { formatDuration } from "../duration.js";
import { messageOf } from "../errors.js";
import { epicsIn } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import { MissingStoreError } from "../leases/missing-store.js";
import type { Settings } from "../leases/rules/settings.js";
import type { Context } from "../project/context.js";
import { checkGraph } from "../trackers/graph.js";
import { counted } from "../words.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

export async function checkTracker({ config, tracker }: Context, tips: Tips | undefined): Promise<Finding> {
  const epics = await tracker.epics();
  const count = counted(epics.length, "epic");
  if (config.tracker.kind !== "files")
    return passed(`${config.tracker.kind} accepts the key, and has ${count} open. Writing to it was not tried.`);
  if (epics.length === 0) return warning(`${config.tracker.dir} has no epic.`, 'Draft one: drover plan "your goal"');
  for (const id of epics) {
    const epic = await tracker.read(id);
    // Once it is signed off, a blocker may be a ticket that only the journal has.
    if (tips && !epicsIn(tips).includes(id)) checkGraph(epic);
  }
  return passed(`Read ${count} in ${config.tracker.dir}.`);
}

export async function checkForge({ config, ports: { forge } }: Context, base: string): Promise<Finding> {
  if (!forge) return passed("Plain git: there are no pull requests.");
  await forge.forkPullRequests(base);
  return passed(`${config.forge.kind} accepts the token, and lists pull requests. Opening one was not tried.`);
}

/** It only reads, so that it makes no store and adds nothing to one. */
export async function checkLeases(context: Context): Promise<Finding> {
  try {
    return suitability(await (await context.openLeases()).settings(), context.config);
  } catch (error) {
    if (!(error instanceof MissingStoreError)) throw error;
    return unchecked(`${error.message} The first drive makes it.`);
  }
}

function suitability({ paused, minTtlMs, maxTtlMs, roster }: Settings, { driverTtlMs }: Config): Finding {
  if (paused) return failed("The store is paused, and grants no lease.", "Run: drover lease resume");
  if (driverTtlMs < minTtlMs || driverTtlMs > maxTtlMs) {
    const range = `${formatDuration(minTtlMs)} to ${formatDuration(maxTtlMs)}`;
    const detail = `The store grants leases of ${range}, and driverTtl is ${formatDuration(driverTtlMs)}.`;
    return failed(detail, 'Change "driverTtl" in drover.yaml, or the store with: drover lease config');
  }
  return passed(`The store answers. No lease was taken${roster ? ", so its roster was not tried" : ""}.`);
}

/** Sends a real escalation, of the kind `test`. */
export async function checkNotify({ config, ports }: Context): Promise<Finding> {
  const channels = (["command", "webhook"] as const)
    .filter((key) => config.notify?.[key])
    .map((key) => `notify.${key}`);
  const unpinged = config.heartbeat ? " heartbeat.url was not pinged, since that would hide a dead driver." : "";
  if (channels.length === 0) {
    if (config.tracker.kind !== "files" && config.humanContact)
      return unchecked(`Escalations mention ${config.humanContact} in the tracker. None was posted.${unpinged}`);
    return warning(
      "Escalations are only printed, so nobody hears of one from an unattended drive.",
      'Set "notify" in drover.yaml; see docs/unattended.md.',
    );
  }
  const why = "This is a test from drover doctor. Nothing needs you.";
  try {
    await ports.notify({ kind: "test", key: `test:${ports.id()}`, epic: null, why, command: "drover status" });
  } catch (error) {
    return failed(
      messageOf(error).trim(),
      'Correct "notify" in drover.yaml. A command must exit 0, a webhook answer 2xx.',
    );
  }
  return passed(`A test went to ${channels.join(" and ")}. See that it arrived.${unpinged}`);
}
