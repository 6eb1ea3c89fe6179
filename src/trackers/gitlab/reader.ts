import pLimit from "p-limit";
import { DroverError } from "../../errors.js";
import type { GitLabClient, Note } from "../../hosting/gitlab-client.js";
import { onStatus, path } from "../../hosting/rest-client.js";
import type { Comment, Family, Issue } from "../hosted/contract.js";
import { stampOf } from "../hosted/stamp.js";
import {
  CANCELLED_LABELS,
  EPIC_LABEL,
  epicLabel,
  type GitLabIssue,
  issue,
  labelEvent,
  linked,
  namedBlockers,
  projectOf,
  type Reference,
  stageOf,
} from "./issue.js";

/** The key of the comment that stands for a link where the plan has none that blocks. */
export const EDGE_KEY = "blocked-by/";
/** A comment or a link moves an issue's time of update at most once a minute. */
const SETTLE_MS = 61_000;

interface Activity {
  notes: Note[];
  links: Reference[];
}

/** Reads an epic and its tickets, and an issue's comments and links again only if they may have changed. */
export class GitLabReader {
  private readonly settled = new Map<number, Activity & { version: string }>();
  private readonly few = pLimit(6);

  constructor(private readonly client: GitLabClient) {}

  async look(id: string): Promise<Family> {
    if (!/^[1-9]\d{0,8}$/.test(id)) {
      const hint = "Name an epic by its number alone, such as 12.";
      throw new DroverError("usage", `"${id}" is not the number of a GitLab issue.`, hint);
    }
    const epic = await this.client.get(path`/issues/${id}`, issue).catch(onStatus([404], undefined));
    if (!epic) {
      const hint = "Check the number and the project, and that GITLAB_TOKEN can see them.";
      throw new DroverError("usage", `GitLab has no issue ${this.client.address.project}#${id}.`, hint);
    }
    const tickets = await this.tickets(epic.iid);
    const holdsBack = new Map(tickets.map(({ iid }) => [`${iid}`, Promise.resolve(true)]));
    const read = (found: GitLabIssue): Promise<Issue> => this.few(() => this.issueOf(found, epic, holdsBack));
    const [top, children] = await Promise.all([read(epic), Promise.all(tickets.map(read))]);
    return { epic: top, children };
  }

  async tickets(epic: number): Promise<GitLabIssue[]> {
    const found = await this.client.list("/issues", issue, { labels: epicLabel(epic), state: "all", sort: "asc" });
    return found.filter(({ iid }) => iid !== epic);
  }

  async comments(notes: Note[]): Promise<Comment[]> {
    const comments: Comment[] = [];
    for (const { id, author, body, created_at, updated_at } of notes.filter(({ system }) => !system)) {
      const editable = await this.client.isSelf(author);
      // A stamp from a bot is Drover's under another token. No stamped comment is given to an agent.
      const isStamped = stampOf({ body, trusted: true }) !== undefined;
      const trusted = editable || (await (isStamped ? this.client.isDeveloper(author) : this.client.canWrite(author)));
      const times = { createdAt: created_at, updatedAt: updated_at };
      comments.push({ id: `${id}`, author: author.username, trusted, editable, body, ...times });
    }
    return comments;
  }

  async isLabelTrusted(iid: string | number, label: string): Promise<boolean> {
    const events = await this.client.list(path`/issues/${iid}/resource_label_events`, labelEvent);
    const last = events.sort((a, b) => a.id - b.id).findLast((event) => event.label?.name.toLowerCase() === label);
    return last?.action === "add" && this.mayWrite(last.user);
  }

  private async issueOf(
    found: GitLabIssue,
    epic: GitLabIssue,
    holdsBack: Map<string, Promise<boolean>>,
  ): Promise<Issue> {
    const { notes, links } = await this.activityOf(found);
    const comments = await this.comments(notes);
    const edges = comments.filter((comment) => stampOf(comment)?.key.startsWith(EDGE_KEY));
    const text = [found.description, ...edges.map(({ body }) => body)].join("\n");
    const home = projectOf(epic);
    const blockedBy = new Set<string>();
    for (const blocker of [...links, ...namedBlockers(text, this.client.address.site, home)]) {
      const id = idOf(blocker, home);
      if (!holdsBack.has(id)) holdsBack.set(id, this.isOpen(blocker));
      if (await holdsBack.get(id)) blockedBy.add(id);
    }
    const trusted = await this.isVouchedFor(found, notes);
    const isPlaced = trusted || found === epic || (await this.isLabelTrusted(found.iid, epicLabel(epic.iid)));
    return {
      id: `${found.iid}`,
      node: `${found.id}`,
      home: `${found.project_id}`,
      title: found.title,
      description: found.description,
      blockedBy: [...blockedBy],
      priority: null,
      labels: found.labels
        .map((label) => label.toLowerCase())
        .filter((label) => !EPIC_LABEL.test(label) && !CANCELLED_LABELS.includes(label)),
      stage: stageOf(found),
      stages: ["waiting", "done", "cancelled"],
      source: found.web_url,
      trusted,
      ...(!isPlaced && { isUninvited: true }),
      comments: comments.filter((comment) => !edges.includes(comment)),
    };
  }

  private async activityOf({ iid, updated_at, user_notes_count }: GitLabIssue): Promise<Activity> {
    const version = `${updated_at} ${user_notes_count}`;
    const known = this.settled.get(iid);
    if (known?.version === version) return known;
    const isSettled = this.client.rest.answeredAt - Date.parse(updated_at) > SETTLE_MS;
    const notes = await this.client.notes(path`/issues/${iid}`);
    const links = (await this.client.get(path`/issues/${iid}/links`, linked.array()))
      .filter(({ link_type }) => link_type === "is_blocked_by")
      .map((link) => ({ project: projectOf(link), iid: link.iid }));
    if (isSettled) this.settled.set(iid, { version, notes, links });
    return { notes, links };
  }

  /** One that the token cannot see counts as open, so that nothing starts too soon. */
  private async isOpen({ project, iid }: Reference): Promise<boolean> {
    const where = project ? path`/projects/${project}` : this.client.project;
    const found = await this.client.rest
      .get(where + path`/issues/${iid}`, issue.pick({ state: true }))
      .catch(onStatus([404], undefined));
    return found?.state !== "closed";
  }

  /** Only GitLab's own lines say who edited an issue. Its author may do so with no role at all. */
  private async isVouchedFor({ author }: GitLabIssue, notes: Note[]): Promise<boolean> {
    const edits = notes.filter(({ system }) => system);
    const described = edits.findLast(({ body }) => body.startsWith("changed the description"));
    const renamed = edits.findLast(({ body }) => /^(<\w+>)?changed title from /.test(body));
    if (renamed && renamed.id > (described?.id ?? 0) && !(await this.mayWrite(renamed.author))) return false;
    return this.mayWrite(described?.author ?? author);
  }

  /** Drover's own account may be a bot's. */
  private async mayWrite(author: Note["author"] | null): Promise<boolean> {
    return author !== null && ((await this.client.isSelf(author)) || this.client.canWrite(author));
  }
}

/** Its number, after its project's path if that is not the epic's. */
function idOf({ project, iid }: Reference, home: string): string {
  return project === "" || project.toLowerCase() === home.toLowerCase()
    ? `${iid}`
    : `${project.replace(/\W+/g, "-")}-${iid}`;
}
