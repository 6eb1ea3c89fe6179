import { createHash, randomUUID } from "node:crypto";
import type { Clock } from "../../clock.js";
import type { TrackerConfig } from "../../config/config.js";
import { DroverError, messageOf } from "../../errors.js";
import { drain } from "../../hosting/graphql.js";
import type { Comment, Family, Issue, IssueService, NewTicket, Stage } from "../hosted/contract.js";
import { LinearClient } from "./client.js";
import * as operations from "./operations.js";
import { Replica } from "./replica.js";
import { stageOf, Workflows } from "./workflows.js";

type LinearConfig = Extract<TrackerConfig, { kind: "linear" }>;

export class LinearService implements IssueService {
  private readonly client: LinearClient;
  private readonly replicas = new Map<string, Replica>();
  private readonly workflows: Workflows;

  constructor(
    private readonly config: LinearConfig,
    clock: Clock,
  ) {
    this.client = new LinearClient(config.url ?? "https://api.linear.app/graphql", clock);
    this.workflows = new Workflows(this.client);
  }

  async epics(label?: string): Promise<string[]> {
    const { team } = this.config;
    const found = await drain((after) =>
      label
        ? this.client.ask(operations.labelledEpics, { team, label, after })
        : this.client.ask(operations.epics, { team, after }),
    );
    return found.filter((place) => this.inScope(place)).map((place) => place.identifier);
  }

  async look(epic: string): Promise<Family> {
    const replica = this.replicas.get(epic) ?? new Replica(this.client, this.workflows, await this.locate(epic));
    this.replicas.set(epic, replica);
    return replica.look();
  }

  /** Only those with an account in the workspace can set a label, and all of them may steer. */
  async isLabelTrusted(): Promise<boolean> {
    return true;
  }

  async label(issue: Issue, { add, remove }: { add: string[]; remove: string[] }): Promise<void> {
    const ids: string[] = [];
    for (const name of add) ids.push(await this.labelId(issue.home, name));
    const id = issue.node;
    const relabel = (present: { id: string; name: string }[]): Promise<unknown> => {
      const gone = present.filter((label) => remove.includes(label.name.toLowerCase())).map((label) => label.id);
      return this.client.ask(operations.relabel, { id, add: ids, remove: gone });
    };
    // Linear refuses to remove a label that is already off, as after a lost answer or a person's own move.
    await relabel(this.stored(issue)?.labels.nodes ?? []).catch(async (error: unknown) => {
      if (!/label not on issue/i.test(messageOf(error))) throw error;
      await relabel(await drain((after) => this.client.ask(operations.moreLabels, { id, after })));
    });
  }

  async move(issue: Issue, stage: Stage): Promise<void> {
    const target = (await this.workflows.of(issue.home)).find((state) => stageOf(state) === stage);
    if (target) await this.client.ask(operations.move, { id: issue.node, state: target.id });
  }

  block(ticket: Issue, blocker: Issue): Promise<void> {
    const edge = { ticket: ticket.node, blocker: blocker.node };
    return this.client.create(operations.block, { id: uuidOf(ticket.node, "blocked by", blocker.node), ...edge });
  }

  addComment(issue: Issue, key: string, body: string): Promise<void> {
    return this.client.create(operations.addComment, { id: uuidOf(issue.node, key, body), issue: issue.node, body });
  }

  async editComment(_issue: Issue, { id }: Comment, body: string): Promise<void> {
    await this.client.ask(operations.editComment, { id, body });
  }

  addChild(epic: Issue, { key, title, description: body }: NewTicket): Promise<void> {
    const place = { team: epic.home, parent: epic.node, project: this.stored(epic)?.project?.id };
    return this.client.create(operations.addChild, { id: uuidOf(epic.node, key), ...place, title, body });
  }

  async editDescription({ node: id }: Issue, edit: (description: string) => string): Promise<void> {
    await this.client.retry(async () => {
      const description = edit(await this.client.once(operations.description, { id }));
      await this.client.once(operations.describe, { id, description });
    });
  }

  /** Linear makes a mention of a profile's address. A name that it does not know is left as it was typed. */
  async mention(person: string): Promise<string> {
    return (await this.client.ask(operations.person, { name: person.replace(/^@/, "") }))?.url ?? person;
  }

  private async locate(epic: string): Promise<string> {
    const place = await this.client.ask(operations.locate, { id: epic });
    if (place.identifier !== epic) {
      throw new DroverError("usage", `Linear knows ${epic} as ${place.identifier}.`, `Name it ${place.identifier}.`);
    }
    if (this.inScope(place)) return place.id;
    const { team, project } = this.config;
    const scope = project ? `team ${team}, project ${project}` : `team ${team}`;
    throw new DroverError("usage", `${epic} is not in ${scope}.`, "Move it there, or change `tracker` in drover.yaml.");
  }

  private inScope({ team, project }: operations.Place): boolean {
    const names = (wanted: string, ...known: (string | undefined)[]): boolean =>
      known.some((name) => name?.toLowerCase() === wanted.toLowerCase());
    const wanted = this.config.project;
    return (
      names(this.config.team, team.key, team.name) &&
      (!wanted || names(wanted, project?.id, project?.name, project?.slugId))
    );
  }

  private stored(issue: Issue): operations.LinearIssue | undefined {
    return [...this.replicas.values()].map((replica) => replica.issues.get(issue.node)).find(Boolean);
  }

  /** The team's label of that name, else the workspace's, else a new one. */
  private async labelId(team: string, name: string): Promise<string> {
    const named = await drain((after) => this.client.ask(operations.labelsNamed, { name, after }));
    const usable = named.find((label) => label.team?.id === team) ?? named.find((label) => label.team === null);
    if (usable) return usable.id;
    const id = randomUUID();
    await this.client.create(operations.createLabel, { id, name, team });
    return id;
  }
}

/** The same parts always give the same id, in the form of a version 4 UUID, which is all that Linear accepts. */
function uuidOf(...parts: string[]): string {
  const hex = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
