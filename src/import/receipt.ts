import { join } from "node:path";
import { z } from "zod";
import { readTextFile } from "../config/text-file.js";
import { DroverError } from "../errors.js";
import { checkId } from "../trackers/graph.js";
import { FORMATS } from "./model.js";
import { ticketFields } from "./page.js";

/** In the epic's folder. It lets a later import tell a person's edits from the source's changes. */
export const RECEIPT = ".import.json";

const MAX_RECEIPT_KIB = 64 * 1024;

const digests = z.codec(z.string(), z.array(z.string()), {
  decode: (text) => text.split(" "),
  encode: (lines) => lines.join(" "),
});

const base = z.object({ fields: ticketFields.optional(), body: digests });

const receipt = z.object({
  version: z.literal(1),
  format: z.enum(FORMATS),
  /** From the repository's root, if it is inside. */
  source: z.string(),
  name: z.string(),
  epic: base.optional(),
  /** A ticket with no `base` has been given its id, and may not have been written yet. */
  tickets: z.array(z.object({ id: z.string(), key: z.string(), title: z.string(), base: base.optional() })),
});

export type Receipt = z.output<typeof receipt>;

export function receiptText(value: Receipt): string {
  return `${JSON.stringify(receipt.encode(value), null, 2)}\n`;
}

/** Undefined if the epic was not imported. */
export function readReceipt(folder: string, shown: string): Receipt | undefined {
  const source = join(shown, RECEIPT);
  const text = readTextFile(join(folder, RECEIPT), source, MAX_RECEIPT_KIB);
  if (text === undefined) return undefined;
  try {
    const read = receipt.parse(JSON.parse(text));
    // Its ids become paths.
    for (const { id } of read.tickets) checkId(id, source);
    return read;
  } catch (cause) {
    const hint = "Restore it from git, or import into another epic with --epic.";
    throw new DroverError("usage", `${source} is damaged, or from a later Drover.`, hint, { cause });
  }
}
