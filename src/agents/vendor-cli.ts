import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { z } from "zod";
import { isoTime } from "../clock.js";
import type { AgentConfig } from "../config/config.js";
import { Scrubber } from "../workers/scrubber.js";
import { type ProcessSpec, supervise } from "../workers/supervise.js";
import type { Agent, Assignment, RunCost } from "./contract.js";
import { outcomeOf } from "./outcome.js";
import type { Report } from "./parse-result.js";

/** What lets a CLI reach its provider at all. */
const NETWORK_VARIABLES = /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;
const QUOTED_CHARACTERS = 1000;

export type VendorSettings = Pick<Exclude<AgentConfig, { kind: "command" }>, "auth" | "run">;

/** Follows the events of one run. */
export interface Transcript<Event> {
  add(event: Event): void;
  /** So far: a run that is cut short has still spent something. */
  usage(): RunCost;
  /** Undefined until the CLI has said how the run ended. */
  report(): Report | undefined;
}

/** A model vendor's own CLI, which takes a prompt on standard input and prints one JSON event a line. */
interface VendorCli<Event> {
  name: string;
  payer: string;
  /** Why it must not be started, if its settings rule that out. */
  refusal?: string;
  /** The names of its own settings and credentials. */
  ownVariables: RegExp;
  events: z.ZodType<Event>;
  spec(assignment: Assignment, exchange: string): Pick<ProcessSpec, "command" | "variables" | "files">;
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
          ...cli.spec(assignment, exchange),
          prompt: assignment.prompt,
          exchange,
          needsVariable: (name) => cli.ownVariables.test(name) || NETWORK_VARIABLES.test(name),
          onLine(line): void {
            const value = jsonOf(line, scrubber);
            began ||= value !== undefined;
            const event = cli.events.safeParse(value);
            if (event.success) transcript.add(event.data);
          },
          hasResult: () => transcript.report() !== undefined,
        },
        supervision,
      );
      const usage = transcript.usage();
      // Before its first event it has not read the ticket, so the cause is an old version or its own settings.
      if (ending.kind === "crashed" && !began) {
        const printed = stripVTControlCharacters(ending.tail.slice(-QUOTED_CHARACTERS)).trim();
        const error = `${cli.name} ${ending.cause} as it started. Update it, or correct its settings.\n${printed}`;
        return { kind: "environment", error: error.trim(), usage };
      }
      return { ...outcomeOf(ending, transcript.report()), usage };
    },
  };
}

export function atCapacity(message: string, resetMs: number | undefined, usage: RunCost): Report {
  const summary = new Scrubber(process.env).scrub(message).slice(0, QUOTED_CHARACTERS);
  const known = resetMs !== undefined && !Number.isNaN(new Date(resetMs).getTime());
  const reset = known ? { retryAt: isoTime(resetMs) } : {};
  return { kind: "result", result: { status: "capacity", summary, findings: [], questions: [], ...reset }, usage };
}

function jsonOf(line: string, scrubber: Scrubber): unknown {
  try {
    return JSON.parse(line, (_, item) => (typeof item === "string" ? scrubber.scrub(item) : item));
  } catch {
    return undefined;
  }
}
