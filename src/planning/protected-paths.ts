import type { Config } from "../config/config.js";
import { protectedByName } from "../guards/protected.js";
import { globFromTop } from "../project-paths.js";
import { oneLine } from "../words.js";
import type { PlannedTicket } from "./draft-files.js";

/** What a person should know of the protected paths in a draft's `files`, since a sign-off approves changes to them. */
export function protectedPathNotes({ protect, prompts, folder }: Config, tickets: PlannedTicket[]): string[] {
  const protectedAs = protectedByName({ protect, prompts });
  return tickets.flatMap(({ id, files }) =>
    files.flatMap((path) => {
      const what = protectedAs(globFromTop(folder, path));
      if (!what) return [];
      const effect = /[*?{]|\/$/.test(path)
        ? "Only an exact path counts, so list each file, or the ticket will wait for you."
        : "If you sign that off, the change is only noted.";
      return `${id} may change ${what}: ${oneLine(path, 200)}. ${effect}`;
    }),
  );
}
