import { type Command, Option } from "commander";
import type { Command as Order } from "../project/steer.js";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";

/** The commands that leave a driver something to do. */
const LEAVE_WORK: Order["command"][] = ["answer", "unblock", "allow", "resume", "revise", "hand-back", "revert"];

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
    (ticket) => ({ command: "unblock", ticket, note: unblock.opts().note, only: unblock.opts().only }),
  )
    .option("--note <text>", "a note for the next worker")
    .addOption(
      new Option(
        "--only <what>",
        "end only the block, or only the hold; without a ticket, only the epic's own block",
      ).choices(["block", "hold"]),
    );
  add(
    "allow <epic> <ticket>",
    "let through what a guard stopped, and nothing more",
    "drover allow E1 T3",
    (ticket) => ({
      command: "allow",
      ticket,
    }),
  );
  const tell: Command = add(
    "tell <epic> <ticket> <text>",
    "give a ticket's next step a note",
    'drover tell E1 T3 "Use UTC." --now',
    (ticket, text) => ({ command: "tell", ticket, text, now: tell.opts().now }),
  ).option("--now", "restart its running agent with the note; that keeps the work so far, and costs no attempt");
  add("take <epic> <ticket>", "stop a ticket's agent, and do the ticket by hand", "drover take E1 T3", (ticket) => ({
    command: "take",
    ticket,
  }));
  const handBack: Command = add(
    "hand-back <epic> <ticket>",
    "return a ticket that you took, to be verified, reviewed and merged",
    "drover hand-back E1 T3",
    (ticket) => ({ command: "hand-back", ticket, unfinished: handBack.opts().unfinished }),
  ).option("--unfinished", "agents go on from what you pushed");
  add("revert <epic> <ticket>", "take a merged ticket out again", "drover revert E1 T3", (ticket) => ({
    command: "revert",
    ticket,
  }));
  add("close <epic>", "abandon an epic; its branches stay for 14 days", "drover close E1", () => ({
    command: "close",
  }));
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
  const steered = await withContext((context) => people.command(context, epic, order));
  const { changed, events, advice, driveCommand } = steered;
  const next = changed && LEAVE_WORK.includes(order.command) ? [`If no driver is live: ${driveCommand}`] : [];
  const done = changed ? eventLines(epic, events) : ["It was already so."];
  printResult(command, steered, [...done, ...advice, ...next].join("\n"));
}
