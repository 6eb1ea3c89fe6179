import { z } from "zod";
import { DroverError, messageOf } from "../../errors.js";
import type { PullRequestRecord } from "./waste.js";

const SAVE_COMMAND = "gh pr list --state all --limit 5000 --json number,title,state,isCrossRepository,mergedAt";

const SavedList = z.array(
  z.object({
    number: z.int(),
    title: z.string(),
    state: z
      .string()
      .trim()
      .toUpperCase()
      .pipe(z.enum(["OPEN", "CLOSED", "MERGED"])),
    isCrossRepository: z.boolean(),
    mergedAt: z.string().nullish(),
  }),
);

/** The pull requests in the output of `gh pr list --json`. `source` names the file in errors. */
export function parseSavedList(bytes: Uint8Array, source: string): PullRequestRecord[] {
  const refuse = (problem: string): DroverError =>
    new DroverError("usage", `${source}: ${problem}`, `Save the list as UTF-8 with: ${SAVE_COMMAND}`);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw refuse(`this is not JSON in UTF-8 (${messageOf(error)}).`);
  }
  const parsed = SavedList.safeParse(json);
  if (!parsed.success) {
    const [index, field] = parsed.error.issues[0]?.path ?? [];
    const where = typeof index === "number" ? `entry ${index + 1}${field ? `, "${String(field)}"` : ""}` : "the list";
    throw refuse(`${where}: ${parsed.error.issues[0]?.message}.`);
  }
  return parsed.data.map(recordOf);
}

const STATES = { OPEN: "open", CLOSED: "closed", MERGED: "merged" } as const;

export function recordOf({
  number,
  title,
  state,
  isCrossRepository,
  mergedAt,
}: z.output<typeof SavedList>[number]): PullRequestRecord {
  // Go's zero time, in the year 1, also means that it never merged.
  const hasMerged = Date.parse(mergedAt ?? "") > 0;
  return { number, title, state: hasMerged ? "merged" : STATES[state], fromFork: isCrossRepository };
}
