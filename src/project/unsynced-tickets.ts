import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { shortDigest } from "../digest.js";
import { replaceIfRoom } from "../disk.js";
import { type Epic, isOver } from "../epic/model/state.js";
import { recorded } from "../epic/rules/tracker-diff.js";
import { ticketIn } from "../epic/views/describe-event.js";
import { messageOf } from "../errors.js";
import { filesTracker } from "../trackers/files.js";
import { commandLine, oneLine } from "../words.js";
import type { Context } from "./context.js";

/** Says so if this checkout's ticket files differ from the record. They are read only when either has changed. */
export async function unrecordedEdits({ config, checkout, home }: Context, epic: Epic): Promise<string | undefined> {
  if (config.tracker.kind !== "files" || !epic.signoff || isOver(epic)) return undefined;
  if (!existsSync(resolve(checkout.root, config.tracker.dir, epic.id))) return undefined;
  const tracker = filesTracker(checkout.root, config.tracker.dir);
  const memo = join(home, "compared", shortDigest(`${checkout.root}\0${epic.id}`, 24));
  const key = `${await tracker.fingerprint(epic.id)} ${epic.signoff.at} ${epic.recordSeq}\n`;
  const remembered = existsSync(memo) ? readFileSync(memo, "utf8") : "";
  if (remembered.startsWith(key)) return remembered.slice(key.length) || undefined;

  const difference = await tracker
    .read(epic.id)
    .then(
      (tracked) => [...new Set(recorded(epic, tracked).map((event) => ticketIn(event) ?? "epic.md"))].join(", "),
      messageOf,
    );
  const notice =
    difference &&
    `The files of ${epic.id} differ from the record (${oneLine(difference)}). To record them: ${commandLine("drover", "sync", epic.id)}`;
  replaceIfRoom(memo, key + notice);
  return notice || undefined;
}
