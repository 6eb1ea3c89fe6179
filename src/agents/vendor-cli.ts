import { join } from "node:path";
import type { z } from "zod";
import type { AgentConfig } from "../config/config.js";
import type { Supervision } from "../workers/contract.js";
import { Scrubber } from "../workers/scrubber.js";
import { type ProcessSpec, supervise } from "../workers/supervise.js";
import type { Agent, Assignment, RunCost } from "./contract.js";
import { jsonIn } from "./json.js";
import { AGENT_KINDS, type Kind, needsVariable } from "./kinds.js";
import { failedToStart, outcomeOf } from "./outcome.js";
import type { Report } from "./parse-result.js";

export type VendorSettings = Pick<Extract<AgentConfig, { kind: "claude" }>, "auth" | "run">;

type Launch = Pick<ProcessSpec, "command" | "variables" | "files">;

/** Follows the events of one run. */
export interface Transcript<Event> {
  add(event: Event): void;
  /** So far: a run that is cut short has still spent something. */
  usage(): RunCost;
  /** Undefined until the CLI has said how the run ended. */
  report(): Report | undefined;
  /** Whether the CLI stopped itself at the assignment's `usdLeft`. */
  isCapped?(): boolean;
}

/** A model vendor's own CLI, which takes a prompt on standard input and prints one JSON event a line. */
interface VendorCli<Event> {
  kind: Kind;
  payer: string;
  /** Why it must not be started, if its settings rule that out. */
  refusal?: string;
  events: z.ZodType<Event>;
  spec(assignment: Assignment, exchange: string, supervision: Supervision): Launch | Promise<Launch>;
  transcript(assignment: Assignment): Transcript<Event>;
}

export function vendorAgent<Event>(cli: VendorCli<Event>): Agent {
  return {
    payer: cli.payer,
    async run(assignment, supervision) {
      const transcript = cli.transcript(assignment);
      if (cli.refusal) return { kind: "environment", error: cli.refusal, usage: transcript.usage() };
      const exchange = join(supervision.directory, "exchange");
      const scrubber = new Scrubber({}, supervision.secrets);
      let began = false;
      const ending = await supervise(
        {
          ...(await cli.spec(assignment, exchange, supervision)),
          prompt: assignment.prompt,
          exchange,
          needsVariable: (name) => needsVariable(cli.kind, name),
          onLine(line): void {
            const value = jsonIn(line, (_, item) => (typeof item === "string" ? scrubber.scrub(item) : item));
            began ||= value !== undefined;
            const event = cli.events.safeParse(value);
            if (event.success) transcript.add(event.data);
          },
          hasResult: () => transcript.report() !== undefined,
        },
        supervision,
      );
      const usage = transcript.usage();
      if (transcript.isCapped?.()) return { kind: "stopped", why: "It reached budget.usd.", usage };
      // Before its first event it has not read the ticket, so the cause is an old version or its own settings.
      if (ending.kind === "crashed" && !began) return failedToStart(AGENT_KINDS[cli.kind].name, ending, usage);
      return { ...outcomeOf(ending, transcript.report()), usage };
    },
  };
}
