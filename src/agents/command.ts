import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.js";
import { supervise } from "../workers/supervise.js";
import type { Agent } from "./contract.js";
import { outcomeOf } from "./outcome.js";
import { badResult, parseResult, RESULT_LIMIT_BYTES, type Report } from "./parse-result.js";
import { perRole } from "./per-role.js";
import { resultJsonSchema } from "./result-schema.js";
import type { Role } from "./roles.js";

const schemaText = perRole((role) => JSON.stringify(resultJsonSchema(role), null, 2));

/** Any program: the prompt on standard input, the assignment in variables, and the result in a file. */
export function commandAgent(command: readonly string[]): Agent {
  return {
    payer: `whichever account "${command[0]}" uses`,
    async run({ role, epic, ticket, tier, model, prompt, artifactPath }, supervision) {
      const exchange = join(supervision.directory, "exchange");
      const resultPath = join(exchange, "result.json");
      const schemaPath = join(exchange, "schema.json");
      const ending = await supervise(
        {
          command,
          prompt,
          exchange,
          files: { [schemaPath]: schemaText(role) },
          variables: {
            DROVER_ROLE: role,
            DROVER_EPIC: epic,
            DROVER_TICKET: ticket ?? "",
            DROVER_TIER: tier,
            DROVER_MODEL: model,
            DROVER_RESULT: resultPath,
            DROVER_SCHEMA: schemaPath,
            DROVER_ARTIFACT: artifactPath,
          },
          hasResult: () => readResult(role, resultPath)?.kind === "result",
        },
        supervision,
      );
      return outcomeOf(ending, readResult(role, resultPath, supervision.secrets));
    },
  };
}

/** The agent chooses what is at this path, so a link is not followed out of the sandbox and a pipe is not waited on. */
function readResult(role: Role, path: string, secrets?: readonly string[]): Report | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (!stats.isFile()) return badResult("is not a plain file");
    if (stats.size > RESULT_LIMIT_BYTES) return badResult("is larger than 1 MiB");
    return stats.size === 0 ? undefined : parseResult(role, new TextDecoder().decode(readFileSync(file)), secrets);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    return badResult(`cannot be read (${messageOf(error)})`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
