import { drain } from "../../hosting/graphql.js";
import type { Stage } from "../hosted/contract.js";
import type { LinearClient } from "./client.js";
import { type State, workflow } from "./operations.js";

type WorkflowState = State & { id: string; position: number };

/** The types of state that are chosen only when a stage has no other. */
const LAST_RESORTS = ["backlog", "triage", "duplicate"];

/** Each team's workflow states, read once. */
export class Workflows {
  private readonly known = new Map<string, WorkflowState[]>();

  constructor(private readonly client: LinearClient) {}

  /** In the order of preference, which is the team's own. */
  async of(team: string): Promise<WorkflowState[]> {
    const states = this.known.get(team) ?? (await drain((after) => this.client.ask(workflow, { team, after })));
    this.known.set(team, states);
    return states.sort(
      (a, b) => LAST_RESORTS.indexOf(a.type) - LAST_RESORTS.indexOf(b.type) || a.position - b.position,
    );
  }
}

export function stageOf({ type, name }: State): Stage {
  if (type === "completed") return "done";
  if (type === "canceled" || type === "duplicate") return "cancelled";
  if (type !== "started") return "waiting";
  return /review/i.test(name) ? "review" : "started";
}
