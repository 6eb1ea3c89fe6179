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

/** One piece of work on a unit. Those of one `owner` follow each other, and are not rivals. */
export interface Attempt extends Omit<PullRequestRecord, "title"> {
  unit: string;
  owner?: string;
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
  const latest = new Map(pullRequests.map((each) => [each.number, each])).values();
  const attempts = [...latest].flatMap(({ title, ...rest }) => {
    const unit = unitOf(title);
    return unit === undefined ? [] : [{ ...rest, unit }];
  });
  return wasteAmong(attempts, "fork pull requests");
}

/** `noun` is what the recommendation calls the attempts of forks. */
export function wasteAmong(counted: readonly Attempt[], noun: string): WasteReport {
  const byUnit = new Map<string, Attempt[]>();
  for (const attempt of counted) {
    if (!byUnit.has(attempt.unit)) byUnit.set(attempt.unit, []);
    byUnit.get(attempt.unit)?.push(attempt);
  }
  const forks = counted.filter((each) => each.fromFork);
  const count = (state: Attempt["state"]): number => forks.filter((each) => each.state === state).length;
  const wasted = count("closed");
  const ratio = forks.length === 0 ? 0 : wasted / forks.length;
  const contested = [...byUnit].filter(([, rivals]) => areRivals(rivals)).map(toCollision);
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
    ...recommend(ratio, forks.length, noun),
  };
}

function areRivals(attempts: Attempt[]): boolean {
  return new Set(attempts.map(({ owner, number }) => owner ?? number)).size > 1;
}

function toCollision([goal, rivals]: [string, Attempt[]]): Collision {
  const numbers = rivals.map((each) => each.number).sort((a, b) => a - b);
  return { goal, prs: rivals.length, fork_prs: rivals.filter((each) => each.fromFork).length, numbers };
}

function worstFirst(a: Collision, b: Collision): number {
  return b.prs - a.prs || b.fork_prs - a.fork_prs || (a.goal < b.goal ? -1 : 1);
}

function recommend(
  ratio: number,
  forks: number,
  noun: string,
): Pick<WasteReport, "next_step_justified" | "recommendation"> {
  if (forks < JUSTIFYING_COUNT) {
    const recommendation = `Keep measuring: it takes ${JUSTIFYING_COUNT} ${noun} to judge, not ${forks}.`;
    return { next_step_justified: false, recommendation };
  }
  if (ratio <= JUSTIFYING_RATIO) {
    const recommendation = `Change nothing: the waste ratio is not above ${JUSTIFYING_RATIO}.`;
    return { next_step_justified: false, recommendation };
  }
  const steps = "admission, then a sharded choice, then a lease that forks can take";
  return { next_step_justified: true, recommendation: `The next step is justified. In order: ${steps}.` };
}
