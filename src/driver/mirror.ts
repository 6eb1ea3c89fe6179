import type { Epic } from "../epic/model/state.js";
import { messageOf } from "../errors.js";
import type { Ports } from "./ports.js";

/** Catches the tracker up with the journal. A failure never stops a run: the next call sends what is missing. */
export async function mirror({ board, report }: Ports, epic: Epic): Promise<void> {
  await board?.mirror(epic).catch((error: unknown) => {
    report({ type: "note", text: `The tracker's mirror lags: ${messageOf(error)}` });
  });
}
