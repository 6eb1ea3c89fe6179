import { z } from "zod";
import { FORMATS, importList } from "../project/import.js";
import { log } from "../project/log.js";
import { status, statusOfAll } from "../project/status.js";
import { command } from "../project/steer.js";
import { startDrive } from "./start-drive.js";
import { epic, type Tool, ticket, tool } from "./tool.js";

const READS = { readOnlyHint: true };
const APPENDS = { readOnlyHint: false, destructiveHint: false };

/** The tools that are always on. */
export const EVERYDAY: Tool[] = [
  tool(
    {
      name: "status",
      description: "Where an epic stands, what it has cost, and what waits on a person. With no epic, all of them.",
      annotations: READS,
      input: { epic: epic.optional() },
    },
    async (context, input) =>
      input.epic === undefined ? { epics: await statusOfAll(context) } : status(context, input.epic),
  ),
  tool(
    {
      name: "log",
      description: "The latest events of an epic or a ticket, oldest first. `output` is a folder with a worker's log.",
      annotations: READS,
      input: {
        epic,
        ticket: ticket.optional(),
        limit: z.int().min(1).max(500).default(50).describe("How many events to give."),
        skip: z.int().min(0).default(0).describe("How many of the latest events to pass over, to page back."),
      },
    },
    async (context, input) => {
      const events = await log(context, input.epic, input.ticket);
      const end = Math.max(0, events.length - input.skip);
      return { epic: input.epic, total: events.length, events: events.slice(Math.max(0, end - input.limit), end) };
    },
  ),
  tool(
    {
      name: "answer",
      description:
        "Answer a ticket's open questions. They are for a person: pass on the user's answer, never your own.",
      annotations: APPENDS,
      input: { epic, ticket, text: z.string().describe("The user's answer. The next worker gets it as written.") },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "answer", ...rest }),
  ),
  tool(
    {
      name: "unblock",
      description: "Reset a ticket's attempts and lift its hold. With no ticket, reset all attempts in the epic.",
      annotations: APPENDS,
      input: { epic, ticket: ticket.optional(), note: z.string().optional().describe("A note for the next worker.") },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "unblock", ...rest }),
  ),
  tool(
    {
      name: "hold",
      description: "Keep a ticket from being worked on or merged, until `unblock`.",
      annotations: { ...APPENDS, idempotentHint: true },
      input: { epic, ticket },
    },
    (context, { epic, ...rest }) => command(context, epic, { command: "hold", ...rest }),
  ),
  tool(
    {
      name: "import",
      description:
        "Write an epic's files from a task list of Backlog.md, Task Master, Beads, CCPM, Ralph, spec-kit, Kiro or OpenSpec. Run again, it keeps edits to the files. It signs nothing off. Pass on its `notes` and `conflicts`.",
      annotations: { ...APPENDS, idempotentHint: true },
      input: {
        path: z.string().describe("The list's file or folder, from the folder of drover.yaml."),
        epic: epic.optional(),
        format: z.enum(FORMATS).optional().describe("By default, it is told from the files."),
        tag: z.string().optional().describe("One Task Master tag. By default, all of them."),
      },
    },
    (context, { path, ...options }) => importList(context, path, options),
  ),
  tool(
    {
      name: "drive",
      description:
        "Start driving the signed-off epic in the background. It runs agents, which costs money, and goes on after this session ends. If a driver is live or there is no work, it does nothing. Follow it with `status`.",
      annotations: APPENDS,
      input: { epic: epic.optional() },
    },
    (context, input, drover) => startDrive(context, drover, input.epic),
  ),
];
