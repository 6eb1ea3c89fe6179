import { posix } from "node:path";
import { z } from "zod";
import { parseDuration } from "../duration.js";
import { fromText, text } from "./fields.js";

/** Node's timers cannot wait much longer. */
const MAX_DURATION_MS = 24 * 86_400_000;

/** To milliseconds. */
export const duration = text
  .transform((given) => parseDuration(given) ?? 0)
  .refine((ms) => ms > 0, "must be a duration with its unit, such as 90s, 45m or 2h.")
  .refine((ms) => ms <= MAX_DURATION_MS, "must be at most 24d.");

/** To milliseconds, or to nothing for `never`. */
export const interval = text
  .transform((given) => (given.toLowerCase() === "never" ? undefined : (parseDuration(given) ?? 0)))
  .refine((ms) => ms !== 0, "must be never, or a duration with its unit, such as 45m or 2h.");

/** To bytes. */
export const size = text
  .transform((given) => {
    const [, amount, prefix = "", binary] = /^(\d+(?:\.\d+)?) ?([kmgt])(i)?b?$/.exec(given.toLowerCase()) ?? [];
    return Math.round(Number(amount ?? 0) * (binary ? 1024 : 1000) ** ("kmgt".indexOf(prefix) + 1));
  })
  .refine((bytes) => bytes > 0, "must be a size with its unit, such as 512MiB or 2GiB.");

export const url = z.url({ protocol: /^https?$/, error: "must be a URL that starts with http:// or https://." });

export const path = text.transform((given) => posix.normalize(given.replaceAll("\\", "/")).replace(/(.)\/$/, "$1"));

/** From the project's `folder`. It may lead out of that folder, but not out of the repository. */
export function innerPath(folder = ""): typeof path {
  const isInside = (given: string): boolean =>
    !/^(\/|[a-z]:\/|\.$)/i.test(given) && !/^(\.|\.\.|\.git)(\/|$)/i.test(posix.join(folder, given));
  return path.refine(isInside, `must be a path inside the repository, from ${folder || "its root"}.`);
}

/** A program and its arguments. No shell reads them, so a text is split only where that cannot be a guess. */
export const command = fromText(
  (given) => (/["'`$|&;<>\\]/.test(given) ? given : (given.match(/\S+/g) ?? [])),
  z
    .array(z.string(), {
      error: ({ input }) =>
        input === undefined ? undefined : 'must be a list of words, such as [node, agent.mjs] or [sh, -c, "a | b"].',
    })
    .min(1, "must name a program."),
);
