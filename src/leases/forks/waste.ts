import { titleReader } from "./title.js";

/** Below these, a step costs more than the verifier runs that it would save. */
const JUSTIFYING_RATIO = 0.2;
const JUSTIFYING_COUNT = 20;
const TOP_COLLISIONS = 10;

export interface PullRequestRecord {
  number: number;
  title: string;
  state: "open" | "closed" | "merged";
  fromFork: boolean;
}

interface Collision {
  goal: string;
  prs: number;
  fork_prs: number;
  numbers: number[];
}

/** The names are those of the unsorry project's report: a goal is a unit, and gate A is the verifier. */
export interface WasteReport {
  prove_prs: number;
  fork_prove_prs: number;
  fork_merged: number;
  fork_open: number;
  fork_closed_unmerged: number;
  fork_waste_ratio: number;
  goals_with_multiple_prove_prs: number;
  goals_with_fork_collision: number;
  estimated_wasted_gate_a_runs: number;
  top_collisions: Collision[];
  next_step_justified: boolean;
  recommendation: string;
}

/** Only pull requests whose title names a unit count. One that is listed twice counts once, as last listed. */
export function measureWaste(pullRequests: readonly PullRequestRecord[], titlePattern: string): WasteReport {
  const unitOf = titleReader(titlePattern);
  const byUnit = new Map<string, PullRequestRecord[]>();
  for (const pullRequest of new Map(pullRequests.map((each) => [each.number, each])).values()) {
    const unit = unitOf(pullRequest.title);
    if (unit === undefined) continue;
    if (!byUnit.has(unit)) byUnit.set(unit, []);
    byUnit.get(unit)?.push(pullRequest);
  }
  const counted = [...byUnit.values()].flat();
  const forks = counted.filter((each) => each.fromFork);
  const count = (state: PullRequestRecord["state"]): number => forks.filter((each) => each.state === state).length;
  const wasted = count("closed");
  const ratio = forks.length === 0 ? 0 : wasted / forks.length;
  const contested = [...byUnit].filter(([, rivals]) => rivals.length > 1).map(toCollision);
  const collisions = contested.filter((collision) => collision.fork_prs > 0).sort(worstFirst);
  return {
    prove_prs: counted.length,
    fork_prove_prs: forks.length,
    fork_merged: count("merged"),
    fork_open: count("open"),
    fork_closed_unmerged: wasted,
    fork_waste_ratio: Number(ratio.toFixed(4)),
    goals_with_multiple_prove_prs: contested.length,
    goals_with_fork_collision: collisions.length,
    estimated_wasted_gate_a_runs: wasted,
    top_collisions: collisions.slice(0, TOP_COLLISIONS),
    ...recommend(ratio, forks.length),
  };
}

function toCollision([goal, rivals]: [string, PullRequestRecord[]]): Collision {
  const numbers = rivals.map((each) => each.number).sort((a, b) => a - b);
  return { goal, prs: rivals.length, fork_prs: rivals.filter((each) => each.fromFork).length, numbers };
}

function worstFirst(a: Collision, b: Collision): number {
  return b.prs - a.prs || b.fork_prs - a.fork_prs || (a.goal < b.goal ? -1 : 1);
}

function recommend(ratio: number, forks: number): Pick<WasteReport, "next_step_justified" | "recommendation"> {
  if (forks < JUSTIFYING_COUNT) {
    const recommendation = `Keep measuring: it takes ${JUSTIFYING_COUNT} fork pull requests to judge, not ${forks}.`;
    return { next_step_justified: false, recommendation };
  }
  if (ratio <= JUSTIFYING_RATIO) {
    const recommendation = `Change nothing: the waste ratio is not above ${JUSTIFYING_RATIO}.`;
    return { next_step_justified: false, recommendation };
  }
  const steps = "admission, then a sharded choice, then a lease that forks can take";
  return { next_step_justified: true, recommendation: `The next step is justified. In order: ${steps}.` };
}
