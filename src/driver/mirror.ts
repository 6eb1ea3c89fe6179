import { messageOf } from "../errors.js";
import type { Journal } from "./journal.js";
import type { Ports } from "./ports.js";
import type { Author } from "./rules/events.js";

/** Catches the tracker up with the journal. A failure never stops a run: the next call sends what is missing. */
export async function mirror({ board, report }: Ports, journal: Journal, by: Author): Promise<void> {
  if (!board) return;
  try {
    const events = await board.mirror(journal.epic);
    await journal.append(by, () => events);
  } catch (error) {
    report({ type: "note", text: `The tracker's mirror lags: ${messageOf(error)}` });
  }
}
