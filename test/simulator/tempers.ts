import { FLAGS, VERDICTS } from "../../src/agents/contract.js";
import type { AgentRun, Reply } from "./agents.js";
import { BUG, CLASH, DRAFT, LINT, SECRET, WORKFLOW } from "./code.js";
import type { Random } from "./random.js";

export const FILES = ["lib/a.ts", "lib/b.ts", "lib/**", "app/c.ts", "app/d.ts", "app/e.ts", "cli/f.ts", "cli/g.ts"];

/**
 * Agents that go wrong at these odds, in any way that their role allows. Some worlds have one that always does.
 * Those that are `clashing` often write what passes alone, and fails beside another ticket's work.
 */
export function randomTemper(random: Random, odds: number, clashing: boolean): (run: AgentRun) => Reply {
  const stubborn = random.chance(0.2) && random.pick(STUBBORN_ROLES);
  let habit: Reply | undefined;
  return (run) => {
    if (run.role === stubborn) {
      habit ??= run.role === "coherence" && random.chance(0.6) ? { verdict: "MATERIAL_DRIFT" } : mishap(random, run);
      return habit;
    }
    if (random.chance(odds)) return mishap(random, run);
    if (run.role === "implement" && clashing && random.chance(0.5))
      return { adds: { [`src/${run.ticket}.ts`]: CLASH } };
    if (run.step === "final-review" && random.chance(odds)) return { status: "capacity" };
    if (run.role === "resolve") return { idle: random.chance(0.3) };
    if (run.role === "assess") return { mode: random.pick(["sprint", "waterfall"]) };
    if (run.role === "plan") return { files: random.some(FILES, 0.15), needsCapable: random.chance(0.2) };
    if (run.role === "implement" && random.chance(2 * odds)) return codeFault(random, run);
    return run.role === "coherence" && random.chance(3 * odds) ? judgement(random, run) : {};
  };
}

const STUBBORN_ROLES = [
  "assess",
  "spec-review",
  "plan",
  "implement",
  "review",
  "fix",
  "resolve",
  "coherence",
  "epic-review",
];

function mishap(random: Random, run: AgentRun): Reply {
  if (/review$|check/.test(run.role) && random.chance(0.6)) return { status: "findings", findings: ["It is wrong."] };
  if (run.role === "implement" && random.chance(0.2))
    return { status: "already-done", idle: random.chance(0.7), concerns: ["It was there."] };
  if (["implement", "fix", "test", "docs"].includes(run.role) && random.chance(0.4)) return codeFault(random, run);
  return random.pick<Reply>([
    { ends: "failed" },
    { ends: "failed", takesMs: 90_000 },
    { ends: "environment" },
    { idle: true },
    { status: "capacity" },
    { status: "questions", questions: ["Which one?"] },
    { status: "demote", summary: "The spec is wrong." },
    { status: "blocked", summary: "It cannot be done." },
  ]);
}

function codeFault(random: Random, { ticket }: AgentRun): Reply {
  const own = `src/${ticket}.ts`;
  return {
    adds: random.pick([
      { [own]: BUG },
      { [own]: CLASH },
      { [own]: LINT },
      { [own]: DRAFT },
      { "README.md": `${ticket}\n` },
      { [own]: SECRET },
      { [WORKFLOW]: `${ticket}\n` },
    ]),
  };
}

function judgement(random: Random, { briefing }: AgentRun): Reply {
  const tickets = briefing.tickets?.map(({ id }) => id) ?? [];
  const canon = briefing.canon.map(({ id }) => id);
  const decision = {
    text: "Use the other way.",
    supersedes: random.some(canon, 0.5),
    affects: random.some(tickets, 0.3),
  };
  return {
    verdict: random.pick(VERDICTS),
    flags: random.some(FLAGS, 0.35),
    affects: random.some([...tickets, "T99"], 0.3),
    decisions: random.some([decision], 0.7),
  };
}
