import pLimit from "p-limit";
import type { Clock } from "../../clock.js";
import type { Board, Escalation } from "../../driver/ports.js";
import type { Event } from "../../epic/model/events.js";
import type { Epic } from "../../epic/model/state.js";
import { DroverError, messageOf } from "../../errors.js";
import { blockQuote, literal } from "../../inert.js";
import type { Family, HostedTracker } from "../../trackers/hosted/contract.js";
import { digestOf } from "../../trackers/hosted/stamp.js";
import { commandLine } from "../../words.js";
import { isBegunBySkill } from "./adopt.js";
import type { MirrorSettings } from "./comments.js";
import { SIGNED_OFF, shownSwitch } from "./labels.js";
import { mirrorWrites, type Write } from "./mirror.js";
import { inputs } from "./pull.js";
import { note } from "./verdict-comments.js";

/** How long a write that the tracker refused outright, such as a 101st sub-issue, is left before another try. */
const REFUSAL_TTL_MS = 3_600_000;

interface BoardSetting extends MirrorSettings {
  tracker: HostedTracker;
  clock: Clock;
  /** Takes the failure of a write that must not stop a run. */
  warn(text: string): void;
  /** It throws a `DroverError` if the epic cannot be signed off as it is. */
  signOff(epic: string): Promise<unknown>;
}

export class HostedBoard implements Board {
  private readonly latest = new Map<string, Family>();
  private readonly refusedAt = new Map<string, number>();
  /** Reads and writes take turns, or a read could see a comment without the label that was set before it. */
  private readonly alone = pLimit(1);

  constructor(private readonly setting: BoardSetting) {}

  async discover(known: string[]): Promise<boolean> {
    const { tracker, signOff, warn, humanContact: mention } = this.setting;
    let found = false;
    for (const id of (await tracker.epics(SIGNED_OFF)).filter((each) => !known.includes(each))) {
      const family = await this.alone(() => this.look(id)).catch((error: unknown) => {
        // One malformed epic must not hold back the others.
        if (!(error instanceof DroverError) || error.code !== "usage") throw error;
        return void warn(`${error.message} ${error.hint}`);
      });
      // With no journal here, it is another driver's: Drover's in a repository that shares the team, or the skill's.
      if (!family || shownSwitch(family.epic) || isBegunBySkill(family.epic)) continue;
      try {
        if (!(await tracker.isLabelTrusted(family.epic, SIGNED_OFF))) {
          const hint = "Someone who has write access must take it off and add it again.";
          throw new DroverError("usage", `Whoever added ${SIGNED_OFF} may not sign an epic off.`, hint);
        }
        await signOff(id);
        found = true;
      } catch (error) {
        if (!(error instanceof DroverError) || error.code !== "usage") throw error;
        const why = blockQuote(`${error.message} ${error.hint}`);
        await tracker
          .post(family.epic, { ...note(`refused/${digestOf(why)}`, "# Sign-off Refused", why), mention })
          .catch((failure: unknown) => warn(`${error.message} The tracker was not told: ${messageOf(failure)}`));
      }
    }
    return found;
  }

  async pull({ id, paused }: Epic): Promise<(epic: Epic) => Event[]> {
    try {
      const family = await this.alone(() => this.look(id));
      // Two pulls can overlap, and an older read of the tracker must not undo a newer one.
      return (epic) => inputs(epic, this.latest.get(id) ?? family);
    } catch (error) {
      if (!(error instanceof DroverError) || error.code !== "usage") throw error;
      if (paused) return () => [];
      throw new DroverError(
        "usage",
        error.message,
        `${error.hint} To set it aside: ${commandLine("drover", "pause", id)}`,
      );
    }
  }

  mirror(epic: Epic): Promise<void> {
    return this.alone(async () => {
      const seen = this.latest.get(epic.id);
      if (seen && this.due(epic, seen).length === 0) return;
      // Reads the tracker again just before writing. A new corrective needs a second round, to link its issue to
      // others.
      const refusals = [];
      for (let again = true, round = 0; again && round < 2; round++) {
        const runs = this.due(epic, await this.look(epic.id));
        again = runs.flat().some(({ write }) => write === "create");
        for (const run of runs) refusals.push(...(await this.send(run)));
      }
      if (refusals[0]) throw refusals[0];
    });
  }

  /** The mirror posts the escalations that follow from the journal. Any other reaches the tracker only from here. */
  async escalate({ kind, key, epic, why, command }: Escalation): Promise<void> {
    if (epic === null || (kind !== "error" && kind !== "second-epic")) return;
    const { tracker, humanContact: mention } = this.setting;
    const told = note(`wait/${digestOf(key)}`, "# Escalation", blockQuote(why), `Next: ${literal(command)}`);
    await this.alone(async () => tracker.post((await this.look(epic)).epic, { ...told, mention }));
  }

  private async look(id: string): Promise<Family> {
    const family = await this.setting.tracker.look(id);
    this.latest.set(id, family);
    return family;
  }

  private due(epic: Epic, family: Family): Write[][] {
    const since = this.setting.clock.now() - REFUSAL_TTL_MS;
    const wasRefused = (write: Write): boolean => (this.refusedAt.get(nameOf(write)) ?? -Infinity) > since;
    return mirrorWrites(epic, family, this.setting).filter((run) => !run.some(wasRefused));
  }

  /** If the tracker refuses a write, only the rest of this group is skipped. An outage stops every group. */
  private async send(run: Write[]): Promise<DroverError[]> {
    for (const write of run) {
      try {
        await perform(this.setting.tracker, write);
      } catch (error) {
        if (!(error instanceof DroverError) || error.code === "unavailable") throw error;
        this.refusedAt.set(nameOf(write), this.setting.clock.now());
        return [error];
      }
    }
    return [];
  }
}

function perform(tracker: HostedTracker, write: Write): Promise<void> {
  switch (write.write) {
    case "label":
      return tracker.label(write.issue, write);
    case "post":
      return tracker.post(write.issue, write.note);
    case "move":
      return tracker.move(write.issue, write.stage);
    case "block":
      return tracker.block(write.issue, write.blocker);
    case "create":
      return tracker.createTicket(write.issue, write.ticket);
    case "canon":
      return tracker.writeCanon(write.issue, write.markdown);
  }
}

function nameOf(write: Write): string {
  return JSON.stringify(write, (key, value) => (key === "issue" || key === "blocker" ? value.id : value));
}
