import type { z } from "zod";
import { mapping, text } from "./fields.js";

export const DEFAULT_BRANCHES = { epic: "epic/{epic}", ticket: "ticket/{epic}/{ticket}" };

/** Narrower than git's own rules, so that a name needs no escaping in a refspec or a command. */
const NAME = /^(?!.*(\.\.|\.lock(\/|$)|\.(\/|$)))\w[\w.-]*(\/\w[\w.-]*)*$/;

function pattern(example: string): z.ZodType<string> {
  const wanted = example.match(/\{\w+\}/g) ?? [];
  const filled = (given: string): string => wanted.reduce((name, part) => name.replace(part, "x"), given);
  return text
    .refine((given) => wanted.every((part) => given.split(part).length === 2), {
      error: `must have ${wanted.join(" and ")}, once. For example: "${example}".`,
      abort: true,
    })
    .refine((given) => given.length <= 100 && NAME.test(filled(given)), {
      error: `must be a branch's name of up to 100 letters, digits, dashes, underscores, dots and slashes. For example: "${example}".`,
    })
    .refine((given) => !/^(drover|refs)\//i.test(given), "must not begin with drover/ or refs/.")
    .refine((given) => !given.includes("}{"), "needs something between the two ids, such as a dash.")
    .default(example);
}

export const branchesSchema = mapping({
  epic: pattern(DEFAULT_BRANCHES.epic),
  ticket: pattern(DEFAULT_BRANCHES.ticket),
}).refine(({ epic, ticket }) => !ticket.startsWith(`${epic}/`), {
  error:
    "puts the tickets' branches inside the epic's, and git cannot have both. Use a dash, as in \"{epic}-{ticket}\".",
});
