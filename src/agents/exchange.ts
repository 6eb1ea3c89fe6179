import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.js";
import type { Supervision } from "../workers/contract.js";
import type { Environment } from "../workers/environment.js";
import type { Assignment } from "./contract.js";
import { badResult, parseResult, RESULT_LIMIT_BYTES, type Report } from "./parse-result.js";
import type { Role } from "./roles.js";

/** How an agent with no structured output is told its assignment, and leaves its result in a file. */
export interface Exchange {
  resultPath: string;
  /** For `supervise`. */
  spec: { exchange: string; files: Record<string, string>; variables: Environment };
  /** Undefined while there is no result. */
  read(): Report | undefined;
}

export function exchangeFor(assignment: Assignment, { directory, secrets }: Supervision, schema: string): Exchange {
  const { role, epic, ticket, tier, model, artifactPath } = assignment;
  const exchange = join(directory, "exchange");
  const resultPath = join(exchange, "result.json");
  const schemaPath = join(exchange, "schema.json");
  const variables = {
    DROVER_ROLE: role,
    DROVER_EPIC: epic,
    DROVER_TICKET: ticket ?? "",
    DROVER_TIER: tier,
    DROVER_MODEL: model,
    DROVER_RESULT: resultPath,
    DROVER_SCHEMA: schemaPath,
    DROVER_ARTIFACT: artifactPath,
  };
  return {
    resultPath,
    spec: { exchange, files: { [schemaPath]: schema }, variables },
    read: () => readResult(role, resultPath, secrets),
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
