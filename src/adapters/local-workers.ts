import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import type { AgentOutcome, Assignment } from "../agents/contract.js";
import { credentialsFor, reservedVariables, whyKeyless } from "../agents/credentials.js";
import { lineupOf } from "../agents/lineup.js";
import type { Config } from "../config/config.js";
import { HOOK_NAMES, type Posting, type Workers } from "../driver/ports.js";
import type { Git } from "../git/git.js";
import { readTexts } from "../git/read-texts.js";
import { fromFolder } from "../project-paths.js";
import type { Briefing } from "../prompts/briefing.js";
import type { ShellOutcome, Supervision } from "../workers/contract.js";
import type { Environment } from "../workers/environment.js";
import { secretsInFiles } from "../workers/file-secrets.js";
import { lackOfRoom } from "./host/disk-room.js";
import { lockOneOf } from "./host/machine-lock.js";
import { refusedAgent, rememberRefused } from "./host/refused-agents.js";

/** The next step waits for `teardown`, so one that hangs gets much less time than `stepTimeout`. */
const TEARDOWN_LIMIT_MS = 5 * 60_000;

/** The folder with a dispatch's output: `output.log` for its agent, and a folder for each of its other workers. */
export function logFolder(home: string, epic: string, dispatch: string): string {
  return join(home, "logs", epic, dispatch);
}

/** Real processes. Their modules are loaded at the first dispatch, which most commands never make. */
export function localWorkers(config: Config, root: string, home: string, clone?: Git): Workers {
  const supervision = (
    { epic, dispatch, untrusted, lane, check, ...posting }: Posting,
    folder = "",
    credentials: Environment = credentialsFor(config, process.env),
  ): Supervision => ({
    ...posting,
    // Git starts a hook at the top of the repository.
    folder: HOOK_NAMES.some((name) => name === folder) ? undefined : config.folder,
    variables: {
      ...credentials,
      DROVER_LANE: String(lane.number),
      DROVER_PORT: String(lane.port),
      ...(check && { DROVER_CHECK: check }),
    },
    // A fork's `setup` may have to download, and an agent must reach its model. Its `verify` and checks get no network.
    untrusted: untrusted ? { network: !judges(folder) } : undefined,
    directory: join(logFolder(home, epic, dispatch), folder),
    stallAfterMs: config.stallAfterMs,
    timeoutMs: config.stepTimeoutMs,
    ...(folder === "teardown" &&
      config.stepTimeoutMs > TEARDOWN_LIMIT_MS && {
        timeoutMs: TEARDOWN_LIMIT_MS,
        timeoutName: "the limit on teardown",
      }),
    secrets: secretsInFiles(posting.worktree, config.copy),
    sandbox: config.sandbox,
  });
  // Without `verifySlots`, the slots are this driver's own, and other projects do not wait for it.
  const owner = config.verifySlots ? "machine" : randomUUID();
  const slots = Array.from({ length: config.verifySlots ?? config.lanes }, (_, slot) => `verify-${owner}-${slot}`);
  async function inSlot(signal: AbortSignal, verify: () => Promise<ShellOutcome>): Promise<ShellOutcome> {
    const unlock = await lockOneOf(slots, signal);
    return unlock ? verify().finally(unlock) : { kind: "stopped" };
  }
  return {
    async agent(briefing, { role, tier, agent: wanted }, posting) {
      const usage = { tokens: 0, usd: 0 };
      const listed = lineupOf(config, role, root).find(({ id }) => !wanted || id === wanted.id);
      const agent = listed?.agent ?? (wanted && refusedAgent(home, wanted.id));
      if (!agent) return { kind: "environment", error: "This machine has no settings for that agent.", usage };
      const credentials = credentialsFor(config, process.env, agent);
      const before = lackOfRoom(home) ?? whyKeyless(agent, credentials);
      if (before) return { kind: "environment", error: before, usage };
      const [{ openAgent }, { renderPrompt }] = await Promise.all([
        import("../agents/open.js"),
        import("../prompts/render.js"),
      ]);
      const { base, usdLeft } = posting;
      const assignment: Assignment = {
        role: briefing.role,
        epic: posting.epic,
        ticket: briefing.ticket?.id ?? null,
        tier,
        model: agent.models[tier],
        prompt: renderPrompt(toldFrom(config.folder, briefing), resolve(root, config.prompts)),
        artifactPath: briefing.artifactPath && join(posting.worktree, briefing.artifactPath),
        usdLeft,
        readBase: clone && base ? (paths) => readTexts(clone, base, paths) : undefined,
      };
      const outcome = await withoutSecrets(
        await openAgent(agent, { ...process.env, ...credentials }).run(
          assignment,
          supervision(posting, "", credentials),
        ),
        root,
        config,
      );
      if (wanted && outcome.kind === "result" && outcome.result.status === "capacity")
        rememberRefused(home, wanted.id, agent);
      // Even `done` is in doubt on a full disk, where a file may have been cut short.
      const error = outcome.kind !== "stopped" && lackOfRoom(home, complaintIn(outcome));
      return error ? { kind: "environment", error, usage: outcome.usage } : outcome;
    },
    async shell(name, command, posting) {
      const { runShell } = await import("../workers/shell.js");
      const run = (): Promise<ShellOutcome> => runShell(command, supervision(posting, name));
      const outcome = await withoutSecrets(await (judges(name) ? inSlot(posting.signal, run) : run()), root, config);
      if (outcome.kind === "passed" || outcome.kind === "stopped") return outcome;
      const error = lackOfRoom(home, outcome.kind === "failed" ? outcome.output : outcome.error);
      return error ? { kind: "environment", error } : outcome;
    },
    async stop(worker) {
      await (await import("../workers/stop.js")).stopWorker(worker);
    },
  };
}

/** Whether the worker of this name is a command that passes or fails the work. */
function judges(name: string): boolean {
  return name === "verify" || name === "check";
}

/** The briefing with its paths as an agent that starts in the project's folder must write them. */
function toldFrom(folder: string | undefined, briefing: Briefing): Briefing {
  if (!folder) return briefing;
  const near = (path: string): string => fromFolder(folder, path);
  return {
    ...briefing,
    folder,
    artifactPath: briefing.artifactPath && near(briefing.artifactPath),
    artifacts: briefing.artifacts?.map((artifact) => ({ ...artifact, path: near(artifact.path) })),
    conflicts: briefing.conflicts?.map(near),
  };
}

/** What a worker says goes into the journal. So it loses all that the `secrets` guard would find in a commit. */
async function withoutSecrets<Outcome>(outcome: Outcome, root: string, config: Config): Promise<Outcome> {
  const texts: string[] = [];
  const json = JSON.stringify(outcome, (_, value) => {
    if (typeof value === "string") texts.push(value);
    return value;
  });
  const [{ maskFor }, { knownSecrets }] = await Promise.all([
    import("../guards/secrets.js"),
    import("../workers/known-secrets.js"),
  ]);
  const mask = await maskFor(
    "output",
    texts.join("\n"),
    knownSecrets(process.env, root, config.copy, reservedVariables(config)),
  );
  return JSON.parse(json, (_, value) => (typeof value === "string" ? mask(value) : value));
}

/** What an agent that could not do its step said of why. */
function complaintIn(outcome: Exclude<AgentOutcome, { kind: "stopped" }>): string | undefined {
  if (outcome.kind !== "result") return outcome.error;
  return outcome.result.status === "blocked" ? outcome.result.summary : undefined;
}
