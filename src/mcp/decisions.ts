import { z } from "zod";
import { MODES } from "../modes.js";
import { PLAIN } from "../plain-names.js";
import { refuseOwnWorker } from "../project/require-person.js";
import { signoff } from "../project/signoff.js";
import { command, rule } from "../project/steer.js";
import { signOffTask } from "../project/task.js";
import { startDrive } from "./start-drive.js";
import { epic, type Tool, tool } from "./tool.js";

const IRREVOCABLE = { readOnlyHint: false, destructiveHint: true, idempotentHint: true };

/** The tools that are off until the operator turns them on. */
export const DECISIONS = {
  do: tool(
    {
      name: "do",
      description:
        "Have an agent do one small task on a branch of its own, in the background, and get it verified and reviewed. It costs money, so only when the user asks for it. Follow it with `status`. The same text again goes on with its task.",
      annotations: { ...IRREVOCABLE, destructiveHint: false },
      guessConfig: true,
      input: {
        text: z.string().describe("All that the agent should know. It sees neither this session nor uncommitted work."),
        fixesBase: z
          .boolean()
          .optional()
          .describe("Start though the tests fail on the base branch: the task is to mend it."),
      },
    },
    async (context, { text, fixesBase }, drover) => {
      const task = await signOffTask(context, text, { fixesBase });
      return { ...task, ...(await startDrive(context, drover, task.epic)) };
    },
  ),
  signoff: tool(
    {
      name: "signoff",
      description: "Approve an epic, so that agents may build it. Only when the user has read it and tells you to.",
      annotations: IRREVOCABLE,
      input: {
        epic,
        mode: z
          .enum(MODES)
          .optional()
          .describe(`sprint: ${PLAIN.mode.sprint}. waterfall: ${PLAIN.mode.waterfall}. Without it, an agent chooses.`),
      },
    },
    (context, input) => {
      refuseOwnWorker(context, "sign off an epic");
      return signoff(context, input.epic, { mode: input.mode });
    },
  ),
  rulings: tool(
    {
      name: "rule_coherence",
      description: "Rule on a merge that changes what was signed off. It is final. Give only the user's own ruling.",
      annotations: IRREVOCABLE,
      input: {
        sha: z.string().describe("The merge commit, or a unique start of it."),
        ruling: z.string().describe("approve, reject, or redirect: followed by what to do instead."),
      },
    },
    async (context, input) => {
      refuseOwnWorker(context, "give a ruling");
      const ruled = await rule(context, input.sha, input.ruling);
      return { ...ruled, changed: ruled.events.length > 0 };
    },
  ),
  guards: tool(
    {
      name: "allow",
      description:
        "Let through what a guard stopped in a ticket, even a secret. Only when the user has read why and tells you to.",
      annotations: IRREVOCABLE,
      input: { epic, ticket: z.string().describe("The ticket's id, such as T1.") },
    },
    (context, input) => command(context, input.epic, { command: "allow", ticket: input.ticket }),
  ),
} satisfies Record<string, Tool>;

export type Decision = keyof typeof DECISIONS;
