import { join, resolve } from "node:path";
import type { Config } from "../config/config.js";
import type { Supervision } from "../workers/contract.js";
import { secretsInFiles } from "../workers/file-secrets.js";
import type { Posting, Workers } from "./ports.js";

/** The folder with a dispatch's output: `output.log` for its agent, and a folder each for `setup` and `verify`. */
export function logFolder(home: string, epic: string, dispatch: string): string {
  return join(home, "logs", epic, dispatch);
}

/** Real processes. Their modules are loaded at the first dispatch, which most commands never make. */
export function localWorkers(config: Config, root: string, home: string): Workers {
  const supervision = ({ epic, dispatch, untrusted, ...posting }: Posting, folder = ""): Supervision => ({
    ...posting,
    // A fork's `setup` may have to download, and an agent must reach its model. Its `verify` gets no network.
    untrusted: untrusted ? { network: folder !== "verify" } : undefined,
    directory: join(logFolder(home, epic, dispatch), folder),
    stallAfterMs: config.stallAfterMs,
    timeoutMs: config.stepTimeoutMs,
    secrets: secretsInFiles(posting.worktree, config.copy),
    sandbox: config.sandbox,
  });
  return {
    async agent(briefing, { role, tier }, posting) {
      const [{ openAgent }, { renderPrompt }] = await Promise.all([
        import("../agents/open.js"),
        import("../prompts/render.js"),
      ]);
      const { agent } = config.roles[role];
      const assignment = {
        role: briefing.role,
        epic: posting.epic,
        ticket: briefing.ticket?.id ?? null,
        tier,
        model: agent.models[tier],
        prompt: renderPrompt(briefing, resolve(root, config.prompts)),
        artifactPath: briefing.artifactPath && join(posting.worktree, briefing.artifactPath),
      };
      return openAgent(agent).run(assignment, supervision(posting));
    },
    async shell(name, command, posting) {
      return (await import("../workers/shell.js")).runShell(command, supervision(posting, name));
    },
    async stop(worker) {
      await (await import("../workers/stop.js")).stopWorker(worker);
    },
  };
}
