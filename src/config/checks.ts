import { z } from "zod";
import { TIERS, type Tier } from "../agents/roles.js";
import { choice, list, mapping, text } from "./fields.js";

const MOST_CHECKS = 50;

/** One of the team's own checks: a command, or a question for an agent. */
export type TeamCheck = {
  name: string;
  /** With these globs, it runs only on a change to a path that they cover. */
  when?: string[] | undefined;
} & ({ run: string; prompt?: undefined; tier?: undefined } | { run?: undefined; prompt: string; tier?: Tier });

const name = text.regex(
  /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_ .:/+-]{0,59}$/u,
  "must be at most 60 letters, digits, spaces and _ . : / + -, and start with a letter or a digit.",
);

/** Exceptions alone would cover nothing, and the check would never run. */
const when = list(text)
  .refine((globs) => globs.length > 0, "must name a path. Leave it out to check every change.")
  .transform((globs) => (globs.every((glob) => glob.startsWith("!")) ? ["**", ...globs] : globs));

const check = mapping({
  name,
  run: text.optional().describe("A shell command, which must exit with 0."),
  prompt: text.optional().describe("What a reviewing agent is to look for."),
  tier: choice(TIERS).optional().describe("The tier of that agent. By default, capable."),
  when: when.optional().describe("It runs only on a change to these paths, as globs."),
})
  .refine(
    ({ run, prompt }) => (run === undefined) !== (prompt === undefined),
    'must have either "run" or "prompt". For both, write two checks.',
  )
  .refine(({ run, tier }) => !run || !tier, { path: ["tier"], error: 'goes only with "prompt".' });

export const checksSchema = z
  .array(check)
  .max(MOST_CHECKS, `must list at most ${MOST_CHECKS} checks.`)
  .superRefine((checks, context) => {
    const names = checks.map((one) => one.name.toLowerCase());
    const repeat = names.findIndex((one, index) => names.indexOf(one) < index);
    if (repeat >= 0) context.addIssue({ code: "custom", path: [repeat, "name"], message: "is that of another check." });
  }) as z.ZodType<TeamCheck[]>;
