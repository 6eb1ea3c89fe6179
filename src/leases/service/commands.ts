import type { z } from "zod";
import { DroverError } from "../../errors.js";
import {
  acquireCommand,
  checkedId,
  configureCommand,
  forceReleaseCommand,
  releaseCommand,
  renewCommand,
} from "../requests.js";
import type { LeaseCommand, Op } from "../rules/commands.js";
import { firstIssue } from "../schemas.js";
import { OPERATIONS } from "./api.js";

type Requests = { [O in Op]: z.output<(typeof OPERATIONS)[O]["request"]> };

/** The key is hashed here and not by the client, or whoever read a hash from the store could use it as the key. */
const BUILDERS: { [O in Op]: (request: Requests[O]) => LeaseCommand | Promise<LeaseCommand> } = {
  acquire: acquireCommand,
  renew: renewCommand,
  release: releaseCommand,
  "force-release": forceReleaseCommand,
  expire: () => ({ op: "expire" }),
  configure: ({ change, reason }) => configureCommand(change, reason),
  inspect: ({ unit }) => ({ op: "inspect", unit: checkedId("unit", unit) }),
  list: ({ agent }) => ({ op: "list", agent: agent === undefined ? undefined : checkedId("agent", agent) }),
  settings: () => ({ op: "settings" }),
};

/** The command that a stranger's request stands for. It always has a `proof`, so the rules never take it on trust. */
export async function commandOf<O extends Op>(op: O, input: unknown): Promise<LeaseCommand> {
  const request = parseRequest<unknown>(OPERATIONS[op].request, input) as Requests[O] & Pick<LeaseCommand, "proof">;
  const command = await BUILDERS[op](request);
  command.proof = request.proof ?? "unsigned";
  return command;
}

export function parseRequest<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const message = `The request is not valid: ${firstIssue(parsed.error).slice(0, 300)}.`;
  throw new DroverError("usage", message, "See /openapi.json.");
}
