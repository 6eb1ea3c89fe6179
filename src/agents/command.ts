import { supervise } from "../workers/supervise.js";
import type { Agent } from "./contract.js";
import { exchangeFor } from "./exchange.js";
import { outcomeOf } from "./outcome.js";
import { perRole } from "./per-role.js";
import { resultJsonSchema } from "./result-schema.js";

const schemaText = perRole((role) => JSON.stringify(resultJsonSchema(role), null, 2));

/** Any program: the prompt on standard input, the assignment in variables, and the result in a file. */
export function commandAgent(command: readonly string[]): Agent {
  return {
    payer: `whichever account "${command[0]}" uses`,
    async run(assignment, supervision) {
      const { spec, read } = exchangeFor(assignment, supervision, schemaText(assignment.role));
      const hasResult = (): boolean => read()?.kind === "result";
      const ending = await supervise({ ...spec, command, prompt: assignment.prompt, hasResult }, supervision);
      return outcomeOf(ending, read());
    },
  };
}
