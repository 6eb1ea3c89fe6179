import { VERDICTS } from "../../src/agents/contract.js";
import { EXITS, entrySchema } from "../../src/epic/model/events.js";
import { STEPS } from "../../src/epic/model/steps.js";
import type { World } from "./world.js";

const EVENTS = entrySchema.shape.events.element.options.map(({ shape }) => shape.type.value);
const FLAG_SETS = ["GATE1_AMENDMENT", "GATE1_REFRESH", "GATE1_AMENDMENT+GATE1_REFRESH"];

const each = (prefix: string, names: readonly string[]) => names.map((name) => `${prefix} ${name}`);

/** What a thousand seeds must come across. A promise that holds only because its case never arises is not proved. */
export const ROUTES = [
  ...each("event", EVENTS),
  ...each("passed", STEPS),
  ...each("findings", ["spec-review", "plan-review", "review", "final-review", "pr-review", "checks", "epic-review"]),
  ...each("failed", ["spec", "implement", "verify", "resolve", "checks", "merge", "coherence"]),
  ...["findings", "failed"].map((outcome) => `${outcome} team-check`),
  ...each("crashed", ["spec", "implement", "verify", "merge", "coherence"]),
  ...each("worker", ["passed", "findings", "failed", "stopped", "crashed", "committed"]),
  ...each("verdict", VERDICTS),
  ...FLAG_SETS.flatMap((flags) => each(flags, ["approve", "reject", "redirect"])),
  ...each("corrective", ["drift", "ruling", "gate", "revise", "revert"]),
  ...each("commit by", ["agent", "sync", "person"]),
  ...each(
    "exit",
    EXITS.filter((exit) => exit !== "ruled"),
  ),
  ...each("escalation", [
    "ruling",
    "questions",
    "blocked",
    "guard",
    "review",
    "budget",
    "environment",
    "epic-merge",
    "error",
  ]),
  ...["crash", "pause", "lost reply", "late push", "outage", "takeover", "lease regained", "found merge"],
  ...["restart with a note", "finished by hand", "spec edited", "revert with a conflict"],
  ...each("with several epics:", [
    "epics side by side",
    "takeover",
    "event told",
    "event reverted",
    "corrective revert",
  ]),
  ...["conflict", "flake", "make-up", "lanes side by side", "janitor meets an orphan", "cancel after a lost reply"],
  ...["candidates side by side", "blame in the queue", "review made again", "verdict ahead stands"],
  ...each("fork refused:", ["path", "verify", "review", "checks", "conflict", "guard", "rival", "withdrawn", "tried"]),
  ...each("fork refused:", ["duplicate", "denylisted", "sandbox", "not-ready", "pull-request-quota"]),
  ...["crashed fork-verify", "crashed fork-review", "a volunteer's work is merged"],
  ...each("janitor", ["tears down", "records a merge", "removes a dead run"]),
  ...each("janitor deletes a branch of a", ["merged epic", "closed epic"]),
];

export function routesIn(world: World): Set<string> {
  const routes = new Set(world.reached);
  const runs = new Set<string>();
  for (const event of world.events()) {
    routes.add(`event ${event.type}`);
    if (event.type === "step-ended") routes.add(`${event.outcome} ${event.step}`);
    if (event.type === "verdict") routes.add(`verdict ${event.verdict}`);
    if (event.type === "corrective-created") routes.add(`corrective ${event.cause}`);
    if (event.type === "committed") routes.add(event.conflicts.length > 0 ? "conflict" : `commit by ${event.by}`);
    if (event.type === "handed-back" && event.finished) routes.add("finished by hand");
    if (event.type === "sent-back" && event.specEdited) routes.add("spec edited");
    if (event.type === "step-started" && event.step === "resolve" && event.ticket?.startsWith("revert-"))
      routes.add("revert with a conflict");
    if (event.type === "merged" && event.found) routes.add("found merge");
    if (event.type === "fork-merged" && world.git.get(event.sha).by === "drover")
      routes.add("a volunteer's work is merged");
    if (event.type === "verified" && event.flake) routes.add("flake");
    if (event.type === "tier-lowered" && event.makeup) routes.add("make-up");
    if (event.type !== "run-started") continue;
    if (event.tookOverFrom) routes.add("takeover");
    if (runs.has(event.run)) routes.add("lease regained");
    runs.add(event.run);
  }
  if (world.all.length > 1) for (const route of [...routes]) routes.add(`with several epics: ${route}`);
  for (const { flags, ruling } of world.all.flatMap(({ verdicts }) => verdicts))
    routes.add(`${flags.join("+")} ${ruling?.split(":")[0]}`);
  return routes;
}
