import { plain } from "../config/spelling.js";
import { oneLine } from "../words.js";

/** Keys that ask for something which Drover does not do, each with what it does instead. */
const INSTEAD: [keys: string, instead: string][] = [
  ["repo repos repository repositories", "Every ticket is worked on in this repository."],
  [
    "branch branchname base basebranch targetbranch",
    "Drover names the branches, and starts from `base` in drover.yaml.",
  ],
  ["cwd workdir workingdir workingdirectory", "Work starts in the folder of drover.yaml. Name the paths in `files`."],
  ["agent model tier", "Agents and models are chosen by role, in drover.yaml."],
  ["verify test testcommand setup checks env", "Commands are the same for every ticket, and are set in drover.yaml."],
  ["budget timeout retries maxattempts", "Limits are set in drover.yaml."],
  ["schedule notbefore startafter deferuntil", "Drover keeps no calendar. The label `hold` makes a ticket wait."],
  ["conflictswith", "Tickets are kept apart by `blockedBy` and `files`."],
];

const BY_KEY = new Map(INSTEAD.flatMap(([keys, instead]) => keys.split(" ").map((key) => [key, instead] as const)));

/** A warning for each such key of a file's front matter that has a value. */
export function unsupportedKeys(frontMatter: unknown, source: string): string[] {
  return Object.entries(frontMatter ?? {}).flatMap(([key, value]) => {
    const instead = BY_KEY.get(plain(key));
    if (!instead || !value || (Array.isArray(value) && value.length === 0)) return [];
    return `${source}: the key "${oneLine(key, 60)}" does nothing. ${instead}`;
  });
}
