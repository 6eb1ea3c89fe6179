import type { IncomingMessage } from "node:http";
import { type Given, Page, Refusal, RestStandIn, type Routes } from "./rest-stand-in.js";
import { DROVER, MEMBER, type StoredComment, type StoredIssue } from "./stand-in.js";

export const PROJECT = "acme/web/shop";
export const PROJECT_ID = 7;
const TOKEN = "glpat-stand-in";
const QUICK_ACTION = /^\/(close|reopen|merge|approve|label|assign|title|confidential|move)(?: .*)?$/gim;
const CLOSING =
  /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +(?:issues? +)?[\w./-]*#(\d+)/gi;

export const iso = (ms: number) => new Date(ms).toISOString();
export const missing = (what: string) => new Refusal(404, { message: `404 ${what} Not Found` });

/** The issues of a GitLab that lives under a path, in a project inside a subgroup. It is not the real service. */
export abstract class GitLabIssues extends RestStandIn {
  readonly env = { GITLAB_TOKEN: TOKEN };
  /** 10 is a Guest, 20 a Reporter, 30 a Developer and 40 a Maintainer. */
  readonly roles: Record<string, number> = { [DROVER]: 30, [MEMBER]: 40 };
  /** Only a paid plan has links that block. */
  isPaid = true;
  /** The quick actions in Drover's text that GitLab would have run. */
  readonly quickActions: string[] = [];
  /** The issues that a keyword in Drover's text would close. */
  readonly closedByKeyword: string[] = [];
  private readonly people: string[] = [];

  constructor() {
    super("gitlab", "/gitlab");
  }

  get tracker() {
    return { kind: "gitlab", repo: PROJECT, url: `${this.url}/gitlab` } as const;
  }

  override comment(issue: string, body: string, author = MEMBER) {
    super.comment(issue, body, author, `${this.serialNumber()}`);
    this.touch(this.issue(issue));
  }

  /** A comment or a link moves the issue's time at most once a minute. */
  touch(issue: StoredIssue) {
    if (this.now() - issue.updatedAt > 60_000) issue.updatedAt = this.now();
  }

  protected identify(number: number, home = PROJECT) {
    return { id: `${number}`, node: `${1000 + number}`, home };
  }

  protected admit({ headers }: IncomingMessage) {
    if (headers.authorization !== `Bearer ${TOKEN}`) throw new Refusal(401, { message: "401 Unauthorized" });
  }

  protected serialNumber() {
    return Number(this.newId("").slice(1));
  }

  protected userView(username: string) {
    if (!this.people.includes(username)) this.people.push(username);
    return { id: this.people.indexOf(username) + 1, username };
  }

  protected noteView({ id, author, body, createdAt, updatedAt }: StoredComment, system = false) {
    const times = { created_at: iso(createdAt), updated_at: iso(updatedAt) };
    return { id: Number(id), body, author: this.userView(author), system, resolvable: false, ...times };
  }

  /** Does to Drover's text what GitLab does. */
  protected store(text: string) {
    if (text.length > 1_000_000) throw new Refusal(400, { message: { note: ["is too long"] } });
    const kept = text.replaceAll("\r", "").replace(QUICK_ACTION, (line) => {
      this.quickActions.push(line);
      return "";
    });
    for (const [, name] of kept.matchAll(/(?<!\w)@(\w[\w.-]*)/g)) this.pings.push(name);
    for (const [, number] of kept.matchAll(CLOSING)) this.closedByKeyword.push(number);
    return kept.trimEnd();
  }

  protected title(text: string) {
    if (text.length > 255) throw new Refusal(400, { message: { title: ["is too long (maximum is 255 characters)"] } });
    return this.store(text);
  }

  /** Newest first unless asked otherwise, 20 to a page and at most 100. */
  protected page(request: IncomingMessage, { page = 1, per_page = 20, sort = "desc" }: Given, oldestFirst: unknown[]) {
    const all = sort === "desc" ? oldestFirst.toReversed() : oldestFirst;
    const size = Math.min(per_page, 100, this.pageSize);
    const next = new URL(request.url ?? "", "http://gitlab.invalid");
    next.searchParams.set("page", `${page + 1}`);
    const headers = { "x-total": `${all.length}`, ...(page * size < all.length && { link: `<${next}>; rel="next"` }) };
    return new Page(all.slice((page - 1) * size, page * size), headers);
  }

  protected issueRoutes(request: IncomingMessage): Routes {
    const of = ({ id, issue_iid }: Given) => {
      const issue = this.issues.get(issue_iid);
      if (issue?.home !== id) throw missing("Issue");
      return issue as StoredIssue;
    };
    const inProject = ({ id }: Given) => {
      if (id !== PROJECT) throw missing("Project");
      return [...this.issues.values()].filter(({ home }) => home === id);
    };
    return {
      "GET /user": () => this.userView(DROVER),
      "GET /projects/{id}/members/all/{user_id}": ({ user_id }) => {
        const access_level = this.roles[this.people[user_id - 1]];
        if (!access_level) throw new Refusal(404, { message: "404 Not found" });
        return { access_level, state: "active" };
      },
      "GET /projects/{id}/labels": (given) => {
        const names = [...new Set(inProject(given).flatMap(labelsOf))];
        const found = names.filter((name) => name.toLowerCase().includes(given.search.toLowerCase()));
        return this.page(
          request,
          given,
          found.map((name) => ({ name })),
        );
      },
      "GET /projects/{id}/issues": (given) => {
        const found = inProject(given)
          .map((issue) => this.issueView(issue))
          .filter(
            ({ state, labels }) =>
              [state, "all"].includes(given.state) && (!given.labels || labels.includes(given.labels)),
          );
        return this.page(request, given, found);
      },
      "POST /projects/{id}/issues": ({ title, description, labels: [label] }) => {
        const fields = { title: this.title(title), description: this.store(description), author: DROVER };
        return this.issueView(this.issue(this.addIssue({ ...fields, parent: label.replace("epic::", "") })));
      },
      "GET /projects/{id}/issues/{issue_iid}": (given) => this.issueView(of(given)),
      "PUT /projects/{id}/issues/{issue_iid}": (given) => this.issueView(this.update(of(given), given)),
      "GET /projects/{id}/issues/{issue_iid}/links": (given) => {
        const issue = of(given);
        const blocked = [...this.issues.values()].filter(({ blockedBy }) => blockedBy.includes(issue.id));
        const view = (other: StoredIssue, type: string) => ({
          ...this.issueView(other),
          link_type: this.isPaid ? type : "relates_to",
        });
        return [
          ...issue.blockedBy.map((id) => view(this.issue(id), "is_blocked_by")),
          ...blocked.map((other) => view(other, "blocks")),
        ];
      },
      "POST /projects/{id}/issues/{issue_iid}/links": (given) => {
        const [issue, { target_issue_iid: blocker, link_type }] = [of(given), given];
        if (!this.isPaid) throw new Refusal(403, { message: "Blocked issues not available for current license" });
        if (issue.blockedBy.includes(blocker)) throw new Refusal(409, { message: "Issue(s) already assigned" });
        issue.blockedBy = [...issue.blockedBy, blocker];
        this.touch(issue);
        return { link_type };
      },
      "GET /projects/{id}/issues/{issue_iid}/resource_label_events": (given) => {
        const issue = of(given);
        const events = labelsOf(issue).map((name, id) => ({
          id,
          user: this.userView(issue.labellers?.[name] ?? issue.author),
          action: "add",
          label: { name },
        }));
        return this.page(request, { ...given, sort: "asc" }, events);
      },
      "GET /projects/{id}/issues/{issue_iid}/notes": (given) => this.page(request, given, this.notesOf(of(given))),
      "POST /projects/{id}/issues/{issue_iid}/notes": (given) => {
        this.comment(of(given).id, this.store(given.body), DROVER);
        return this.noteView(of(given).comments.at(-1) as StoredComment);
      },
      "PUT /projects/{id}/issues/{issue_iid}/notes/{note_id}": (given) => {
        const comment = of(given).comments.find(({ id }) => id === given.note_id);
        if (comment?.author !== DROVER) throw new Refusal(403, { message: "403 Forbidden" });
        this.touch(of(given));
        // A second mention in one comment notifies nobody.
        const told = this.pings.length;
        Object.assign(comment, { body: this.store(given.body), updatedAt: this.now() });
        this.pings.length = told;
        return this.noteView(comment);
      },
    };
  }

  private update(issue: StoredIssue, { description, add_labels = [], remove_labels = [], state_event }: Given) {
    if (description !== undefined) this.edit(issue.id, { description: this.store(description), editor: DROVER });
    for (const label of add_labels) if (label !== "cancelled") this.addLabel(issue.id, label, DROVER);
    for (const label of remove_labels) this.removeLabel(issue.id, label);
    const isCancelled =
      [...labelsOf(issue), ...add_labels].includes("cancelled") && !remove_labels.includes("cancelled");
    if (state_event)
      this.edit(issue.id, { state: state_event === "reopen" ? "Todo" : isCancelled ? "Canceled" : "Done" });
    return issue;
  }

  private notesOf({ comments, editor, editedAt = 0, renamed }: StoredIssue) {
    const line = (author: string, at: number, body: string) =>
      this.noteView({ id: `${at}`, author, body, createdAt: at, updatedAt: at }, true);
    return [
      ...comments.map((comment) => this.noteView(comment)),
      ...(editor ? [line(editor, editedAt, "changed the description")] : []),
      ...(renamed ? [line(renamed.by, renamed.at, '<p>changed title from <code class="idiff">Old</code></p>')] : []),
    ].sort((a, b) => a.created_at.localeCompare(b.created_at));
  }

  private issueView(issue: StoredIssue) {
    const { node, number, home, title, description, state, author, updatedAt, comments } = issue;
    return {
      id: Number(node),
      iid: number,
      project_id: home === PROJECT ? PROJECT_ID : PROJECT_ID + 1,
      title,
      description: description || null,
      state: state === "Todo" ? "opened" : "closed",
      labels: labelsOf(issue),
      author: this.userView(author),
      web_url: `${this.tracker.url}/${home}/-/issues/${number}`,
      updated_at: iso(updatedAt),
      user_notes_count: comments.length,
      moved_to_id: null,
      _links: { closed_as_duplicate_of: state === "Duplicate" ? this.url : null },
      references: { full: `${home}#${number}` },
    };
  }
}

function labelsOf({ labels, parent, state }: StoredIssue) {
  return [...labels, ...(parent ? [`epic::${parent}`] : []), ...(state === "Canceled" ? ["cancelled"] : [])];
}
