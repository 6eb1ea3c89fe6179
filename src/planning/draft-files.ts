import type { DraftTicket } from "../agents/contract.js";
import type { TrackedTicket } from "../trackers/contract.js";
import { headingOf, prose } from "../trackers/files-markdown.js";
import { oneLine } from "../words.js";

const TITLE_LENGTH = 200;
const EPIC_TITLE_LENGTH = 80;

/** A ticket as the files tracker will read it. */
export type PlannedTicket = Pick<TrackedTicket, "id" | "title" | "description" | "blockedBy" | "files" | "process">;

export function plannedTicket({
  id,
  title,
  description,
  blockedBy,
  files,
  acceptance,
  process,
}: DraftTicket): PlannedTicket {
  const checks = acceptance.map(prose).filter(Boolean);
  const list = checks.map((check) => `- ${check.replaceAll("\n", "\n  ")}`).join("\n");
  return {
    id,
    title: line(title, TITLE_LENGTH) || id,
    description: [prose(description), list && `## Acceptance\n\n${list}`].filter(Boolean).join("\n\n"),
    blockedBy: [...new Set(blockedBy)],
    files: files.map((glob) => prose(glob).replace(/^(\.\/|\s)+/, "")).filter(Boolean),
    ...(process && { process }),
  };
}

export function ticketFile({ title, description, blockedBy, files, process }: PlannedTicket): string {
  return markdown(
    [`blockedBy: ${yamlList(blockedBy)}`, `files: ${yamlList(files)}`, ...(process ? [`process: ${process}`] : [])],
    title,
    description,
  );
}

export function epicTitle(goal: string): string {
  return line(prose(goal).split("\n", 1).join(""), EPIC_TITLE_LENGTH);
}

export function epicFile(goal: string, assumptions: string): string {
  const notes = prose(assumptions) && `## Assumed, and left out\n\n${prose(assumptions)}`;
  return markdown(["version: 1"], epicTitle(goal), [prose(goal), notes].filter(Boolean).join("\n\n"));
}

/** Front matter and a heading always come first, so that nothing in the text can pass for either. */
function markdown(fields: string[], title: string, text: string): string {
  return `---\n${fields.join("\n")}\n---\n\n${headingOf(title)}\n\n${text}\n`;
}

/** JSON is YAML. The reader takes a bare no-break space for a space, so that one is escaped. */
function yamlList(items: string[]): string {
  return `[${items.map((item) => JSON.stringify(item).replaceAll("\u00a0", "\\u00a0")).join(", ")}]`;
}

function line(text: string, limit: number): string {
  return prose(oneLine(prose(text), limit));
}
