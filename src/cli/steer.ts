import type { Command } from "commander";
import type { Command as Order } from "../project/steer.js";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";

/** The commands by which a person steers an epic. Each is one append, and works while a driver is live. */
export function register(program: Command): void {
  const add = (usage: string, description: string, sample: string, order: (...args: string[]) => Order): Command => {
    const command = program.command(usage).description(description).addHelpText("after", example(sample));
    return command.action(() => {
      const [epic = "", ...rest] = command.args;
      return steer(command, epic, order(...rest));
    });
  };
  add(
    "answer <epic> <ticket> <text>",
    "answer a ticket's questions",
    'drover answer E1 T3 "Round half to even."',
    (ticket, text) => ({ command: "answer", ticket, text }),
  );
  const unblock: Command = add(
    "unblock <epic> [ticket]",
    "reset a ticket's attempts and lift its hold; without a ticket, reset all attempts",
    'drover unblock E1 T3 --note "The fixture is in test/data."',
    (ticket) => ({ command: "unblock", ticket, note: unblock.opts().note }),
  ).option("--note <text>", "a note for the next worker");
  add(
    "allow <epic> <ticket>",
    "let through what a guard stopped, and nothing more",
    "drover allow E1 T3",
    (ticket) => ({
      command: "allow",
      ticket,
    }),
  );
  add("hold <epic> <ticket>", "keep a ticket from being worked on or merged", "drover hold E1 T3", (ticket) => ({
    command: "hold",
    ticket,
  }));
  add("cancel <epic> <ticket>", "drop a ticket; its dependents go on without it", "drover cancel E1 T3", (ticket) => ({
    command: "cancel",
    ticket,
  }));
  add("pause <epic>", "start no more steps; those that are running finish", "drover pause E1", () => ({
    command: "pause",
  }));
  add("resume <epic>", "lift a pause", "drover resume E1", () => ({ command: "resume" }));
  add(
    "revise <epic> <text>",
    "ask for a change, as a corrective ticket",
    'drover revise E1 "Name the flag --out."',
    (text) => ({ command: "revise", text }),
  );
}

async function steer(command: Command, epic: string, order: Order): Promise<void> {
  const [people, { eventLines }] = await Promise.all([import("../project/steer.js"), import("../project/log.js")]);
  const events = await withContext((context) => people.command(context, epic, order));
  const next = ["answer", "unblock", "allow", "resume", "revise"].includes(order.command)
    ? ["If no driver is live: drover drive"]
    : [];
  printResult(
    command,
    { epic, changed: events.length > 0, events },
    events.length > 0 ? [...eventLines(epic, events), ...next].join("\n") : "It was already so.",
  );
}
