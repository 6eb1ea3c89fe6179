import { z } from "zod";
import { command } from "../project/steer.js";
import { epic, type Tool, ticket, tool } from "./tool.js";

const APPENDS = { readOnlyHint: false, destructiveHint: false };
const UNDOES = { readOnlyHint: false, destructiveHint: true, idempotentHint: true };

/** The tools that are on for a person's own agent, and that Drover's workers never get. */
export const STEERING: Tool[] = [
  tool(
    {
      name: "tell",
      description: "Give a ticket's next step a note from the user. Pass on their words, never your own.",
      annotations: APPENDS,
      input: {
        epic,
        ticket,
        text: z.string().describe("The user's note. Every later agent on the ticket gets it as written."),
        now: z.boolean().optional().describe("Restart the running agent with it. Its work so far is kept."),
      },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "tell", ...rest }),
  ),
  tool(
    {
      name: "take",
      description: "Stop a ticket's agent, so that the user can do the ticket by hand. `advice` says on which branch.",
      annotations: { ...APPENDS, idempotentHint: true },
      input: { epic, ticket },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "take", ...rest }),
  ),
  tool(
    {
      name: "hand_back",
      description: "Return a ticket that was taken, once its work is pushed. It is then verified, reviewed and merged.",
      annotations: APPENDS,
      input: { epic, ticket, unfinished: z.boolean().optional().describe("Agents go on from what was pushed.") },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "hand-back", ...rest }),
  ),
  tool(
    {
      name: "revert",
      description: "Take a merged ticket out of the epic again. Only when the user tells you to. Pass on its `advice`.",
      annotations: UNDOES,
      input: { epic, ticket },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "revert", ...rest }),
  ),
  tool(
    {
      name: "close",
      description: "Abandon an epic for good. Its branches are deleted after 14 days. Only when the user tells you to.",
      annotations: UNDOES,
      input: { epic },
    },
    (context, input) => command(context, input.epic, { command: "close" }),
  ),
];
