import { z } from "zod";
import { DroverError } from "../../errors.js";
import { Memo } from "../../hosting/memo.js";
import { path } from "../../hosting/rest-client.js";
import type { Stage } from "../hosted/contract.js";
import type { JiraClient } from "./client.js";

/** The names of statuses and resolutions that close an issue without its being done. */
const DROPPED = /cancel|won.?t|duplicate|declin|reject|invalid|obsolete|abandon|cannot reproduce/i;
const SET_ASIDE = /block|hold|paus/i;
const ORDER: Stage[] = ["waiting", "started", "review", "done", "cancelled"];
const MOST_MOVES = 6;

const named = z.object({ id: z.string(), name: z.string() });
export const status = named.extend({ statusCategory: z.object({ key: z.string() }) });
export const standing = z.object({ status, resolution: named.nullish() });

const issueType = named.extend({ subtask: z.boolean(), statuses: z.array(status) });
type IssueType = z.infer<typeof issueType>;

const transition = z.object({
  id: z.string(),
  to: status,
  fields: z.object({ resolution: z.object({ allowedValues: z.array(named).optional() }).optional() }).optional(),
});
type Transition = z.infer<typeof transition>;

export function stageOf({ status: { name, statusCategory }, resolution }: z.infer<typeof standing>): Stage {
  if (statusCategory.key === "done") return DROPPED.test(`${name} ${resolution?.name ?? ""}`) ? "cancelled" : "done";
  if (statusCategory.key !== "indeterminate") return "waiting";
  return /review/i.test(name) ? "review" : "started";
}

/** Each project's types of issue and their statuses, and the ways between those. */
export class Workflows {
  private readonly known: Memo<IssueType[]>;

  constructor(private readonly client: JiraClient) {
    this.known = new Memo(client.rest.clock);
  }

  typesOf(project: string): Promise<IssueType[]> {
    return this.known.of(project, () => this.client.rest.get(path`/project/${project}/statuses`, issueType.array()));
  }

  async stagesOf(project: string, type: string): Promise<Stage[]> {
    const { statuses = [] } = (await this.typesOf(project)).find(({ id }) => id === type) ?? {};
    return [...new Set(statuses.map((each) => stageOf({ status: each })))];
  }

  /** A workflow may allow only one step at a time. Each try starts from where the issue is, so none is made twice. */
  async move(key: string, stage: Stage): Promise<void> {
    const { rest } = this.client;
    const [issue, transitions] = [path`/issue/${key}`, path`/issue/${key}/transitions`];
    const passed = new Set<string>();
    const step = async (): Promise<boolean> => {
      const read = { method: "GET", path: issue, query: { fields: "status,resolution" } } as const;
      const { fields: now } = await rest.once(read, z.object({ fields: standing }));
      if (stageOf(now) === stage) return true;
      passed.add(now.status.id);
      const list = { method: "GET", path: transitions, query: { expand: "transitions.fields" } } as const;
      const ways = (await rest.once(list, z.object({ transitions: transition.array() }))).transitions;
      const way = towards(
        stage,
        stageOf(now),
        ways.filter(({ to }) => !passed.has(to.id)),
      );
      if (!way) throw noWay(key, stage);
      await rest.once({ method: "POST", path: transitions, body: bodyOf(way, stage) }, z.unknown());
      return stageOf({ status: way.to }) === stage;
    };
    for (let moves = 0; moves < MOST_MOVES; moves++) if (await rest.retry(step)) return;
    throw noWay(key, stage);
  }
}

/** Straight there, or else to the furthest open stage on the way. To Jira, a status such as Blocked is in progress too. */
function towards(stage: Stage, from: Stage, ways: Transition[]): Transition | undefined {
  const onTheWay = ORDER.slice(ORDER.indexOf(from), Math.min(ORDER.indexOf(stage), ORDER.indexOf("done"))).reverse();
  const choices = stage === "cancelled" ? [stage] : [stage, ...onTheWay];
  const usable = ways.filter(({ to }) => !SET_ASIDE.test(to.name));
  return choices.flatMap((wanted) => usable.filter(({ to }) => stageOf({ status: to }) === wanted))[0];
}

/** A transition that closes the issue, and asks for a resolution, gets the first that agrees with the stage. */
function bodyOf({ id, to, fields }: Transition, stage: Stage): object {
  if (to.statusCategory.key !== "done") return { transition: { id } };
  const resolution = fields?.resolution?.allowedValues?.find(
    ({ name }) => DROPPED.test(name) === (stage === "cancelled"),
  );
  return { transition: { id }, ...(resolution && { fields: { resolution: { id: resolution.id } } }) };
}

function noWay(key: string, stage: Stage): DroverError {
  const hint = "Move it yourself, or give the workflow such a transition, open to Drover's account.";
  return new DroverError(
    "failure",
    `Jira's workflow has no way to take ${key} to a status that means "${stage}".`,
    hint,
  );
}
