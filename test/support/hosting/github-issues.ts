import { DROVER, MEMBER, refusal, StandIn, type StoredComment, type StoredIssue } from "./stand-in.js";

export const REPOSITORY = "example/shop";
export const PAGE = 100;
export const seconds = (ms: number) => new Date(ms).toISOString().replace(/\.\d+/, "");
export const actorView = (login?: string) =>
  login ? { __typename: login.endsWith("[bot]") ? "Bot" : "User", login } : null;
export const unprocessable = (message: string) => refusal(message, { type: "UNPROCESSABLE" });
export const notFound = (what: unknown) => refusal(`Could not resolve to ${what}.`, { type: "NOT_FOUND" });

/** The issues of the stand-in for GitHub. */
export abstract class GitHubIssues extends StandIn {
  /** The labels that exist, as `owner/repo:name`. */
  readonly labels = new Set<string>();

  /** A label exists on in its repository when the last issue loses it. */
  override removeLabel(id: string, label: string) {
    this.labels.add(`${this.issue(id).home}:${label}`);
    super.removeLabel(id, label);
  }

  protected identify(number: number, home = REPOSITORY) {
    return { id: home === REPOSITORY ? `${number}` : `${home}#${number}`, node: `I_${number}`, home };
  }

  /** Checks the size of what Drover wrote, and notifies those whom it mentions outside code. */
  protected store(body: string) {
    if (body.length > 65_536) throw unprocessable("Body is too long (maximum is 65536 characters)");
    for (const [, login] of body.matchAll(/(?<![\w`])@([\w-]+)/g)) this.pings.push(login);
    return body;
  }

  protected byNode(node: string) {
    const issue = [...this.issues.values()].find((each) => each.node === node);
    if (!issue) throw notFound(`a node with the global id of '${node}'`);
    return issue;
  }

  protected repositoryView(name: string) {
    const open = (labels?: string[]) =>
      [...this.issues.values()].filter(
        (issue) =>
          issue.home === name &&
          isOpen(issue) &&
          (!labels || issue.labels.some((it) => labels.includes(it.toLowerCase()))),
      );
    return {
      __typename: "Repository",
      id: `R_${name}`,
      nameWithOwner: name,
      label: ({ name: label }) => this.labelNamed(name, label),
      issues: (args) =>
        this.pages(
          PAGE,
          () => open(args.labels),
          (issue) => this.issueView(issue),
        )(args),
      issue: ({ number }) => {
        if (!this.issues.has(`${number}`)) throw notFound(`an Issue with the number of ${number}`);
        return this.issueView(this.issue(`${number}`));
      },
    };
  }

  protected issueView(issue: StoredIssue) {
    const view = (each: StoredIssue) => this.issueView(each);
    return {
      __typename: "Issue",
      id: issue.node,
      number: issue.number,
      title: issue.title,
      body: issue.description,
      url: `${this.url}/${issue.home}/issues/${issue.number}`,
      state: isOpen(issue) ? "OPEN" : "CLOSED",
      stateReason: { Done: "COMPLETED", Canceled: "NOT_PLANNED", Duplicate: "DUPLICATE" }[issue.state],
      updatedAt: seconds(issue.updatedAt),
      author: actorView(issue.author),
      editor: actorView(issue.editor),
      lastEditedAt: issue.editor && seconds(issue.editedAt ?? issue.updatedAt),
      timelineItems: (args) => this.pages(PAGE, () => timeline(issue, args.itemTypes))(args),
      repository: this.repositoryView(issue.home),
      labels: this.pages(PAGE, () => issue.labels.map((name) => ({ id: `${issue.home}:${name}`, name }))),
      blockedBy: this.pages(PAGE, () => issue.blockedBy.map((id) => this.issue(id)), view),
      subIssues: this.pages(PAGE, () => this.children(issue.id), view),
      subIssuesSummary: () => ({ total: this.children(issue.id).length }),
      comments: this.pages(PAGE, () => issue.comments, commentView),
    };
  }

  protected issueMutations() {
    const relabel =
      (change: "addLabel" | "removeLabel") =>
      ({ input }) => {
        const issue = this.byNode(input.labelableId);
        for (const [home, name] of input.labelIds.map((id: string) => id.split(":"))) {
          if (home !== issue.home || !this.labelNamed(home, name)) throw new Error(`${home} has no label ${name}`);
          this[change](issue.id, name);
        }
        return {};
      };
    const update = (node: string, fields: Partial<StoredIssue>) => {
      this.edit(this.byNode(node).id, fields);
      return {};
    };
    return {
      addLabelsToLabelable: relabel("addLabel"),
      removeLabelsFromLabelable: relabel("removeLabel"),
      createLabel: ({ input }) => {
        const home = input.repositoryId.slice(2);
        if (this.labelNamed(home, input.name)) throw unprocessable("Name has already been taken");
        this.labels.add(`${home}:${input.name}`);
        return { label: this.labelNamed(home, input.name) };
      },
      closeIssue: ({ input }) =>
        update(input.issueId, { state: input.stateReason === "COMPLETED" ? "Done" : "Canceled" }),
      reopenIssue: ({ input }) => update(input.issueId, { state: "Todo" }),
      updateIssue: ({ input }) => update(input.id, { description: this.store(input.body), editor: DROVER }),
      addBlockedBy: ({ input }) => {
        const { blockedBy } = this.byNode(input.issueId);
        const blocker = this.byNode(input.blockingIssueId).id;
        if (blockedBy.includes(blocker)) throw unprocessable("Target issue has already been taken");
        if (blockedBy.length >= 50) throw unprocessable("An issue can have at most 50 blockers");
        return update(input.issueId, { blockedBy: [...blockedBy, blocker] });
      },
      createIssue: ({ input: { title, body, parentIssueId } }) => {
        const parent = this.byNode(parentIssueId).id;
        if (title.length > 256) throw unprocessable("Title is too long (maximum is 256 characters)");
        if (this.children(parent).length >= 100) throw unprocessable("Parent cannot have more than 100 sub-issues");
        this.addIssue({ title: this.store(title), description: this.store(body), parent, author: DROVER });
        return {};
      },
      updateIssueComment: ({ input }) => {
        const comment = [...this.issues.values()].flatMap((issue) => issue.comments).find(({ id }) => id === input.id);
        if (!comment) throw notFound(`a node with the global id of '${input.id}'`);
        Object.assign(comment, { body: this.store(input.body), updatedAt: this.now() });
        return {};
      },
    };
  }

  private labelNamed(home: string, name: string) {
    for (const issue of this.issues.values())
      for (const label of issue.labels) this.labels.add(`${issue.home}:${label}`);
    const id = [...this.labels].find((each) => each.toLowerCase() === `${home}:${name}`.toLowerCase());
    return id ? { id } : null;
  }
}

export function commentView({ id, body, author, createdAt, updatedAt }: StoredComment) {
  const times = { createdAt: seconds(createdAt), updatedAt: seconds(updatedAt) };
  return { id, body, ...times, author: actorView(author), viewerDidAuthor: author === DROVER };
}

function timeline({ renamed, labels, labellers = {} }: StoredIssue, types: string[]): object[] {
  if (types.includes("LABELED_EVENT"))
    return labels.map((name) => ({
      __typename: "LabeledEvent",
      label: { name },
      actor: actorView(labellers[name] ?? MEMBER),
    }));
  if (!renamed) return [];
  return [{ __typename: "RenamedTitleEvent", actor: actorView(renamed.by), createdAt: seconds(renamed.at) }];
}

function isOpen(issue: StoredIssue) {
  return !["Done", "Canceled", "Duplicate"].includes(issue.state);
}
