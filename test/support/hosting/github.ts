import type { IncomingMessage } from "node:http";
import { git } from "../repository.js";
import {
  actorView,
  commentView,
  GitHubIssues,
  notFound,
  PAGE,
  REPOSITORY,
  seconds,
  unprocessable,
} from "./github-issues.js";
import { type RestHandlers, serveRest } from "./github-rest.js";
import { DROVER, MEMBER, type Reply, type StoredComment } from "./stand-in.js";

const TOKEN = "ghp_stand_in";
const [OWNER] = REPOSITORY.split("/");
const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:[\w./-]*#|\S+\/issues\/)(\d+)/gi;

interface Remark {
  id: string;
  author: string;
  body: string;
  state: string;
  lastEditedAt?: string;
}

export interface StoredPull {
  number: number;
  title: string;
  body: string;
  owner: string;
  branch: string;
  base: string;
  headSha: string;
  state: "OPEN" | "CLOSED" | "MERGED";
  comments: StoredComment[];
  reviews: (Remark & { sha: string })[];
  threads: { id: string; path: string; line: number | null; isResolved: boolean; comments: Remark[] }[];
}

/** A job of GitHub Actions, unless `app` names another. A null conclusion is still running. */
export interface Job {
  name: string;
  conclusion: string | null;
  log?: string;
  app?: string;
  summary?: string;
}

/**
 * A stand-in for the API of a GitHub Enterprise Server, over a real bare repository. It is not the real service.
 * A fork's head is the branch `forks/<owner>/<branch>` of that repository.
 */
export class GitHubStandIn extends GitHubIssues {
  readonly env = { GITHUB_TOKEN: TOKEN };
  readonly permissions: Record<string, string> = { [DROVER]: "write", [MEMBER]: "admin" };
  readonly statuses = new Map<string, { context: string; state: string; description?: string }[]>();
  /** The issues that a keyword in a pull request's text would close. */
  readonly closedByKeyword: string[] = [];
  /** What CI makes of a commit. `attempt` goes up with each rerun. */
  ci: (sha: string, attempt: number) => Job[] = () => [];
  /** Whether the workflow has a job still to come, which has no check run yet. */
  hasJobToCome = false;
  /** The conclusions of a second workflow's runs, none of which has a job. */
  runsWithNoJob: (string | null)[] = [];
  /** The checks that main requires. */
  required = { classic: [] as string[], ruleset: [] as string[] };
  private readonly stored: StoredPull[] = [];
  private readonly runs: { id: number; sha: string; attempt: number; name: string }[] = [];
  private readonly attempts = new Map<string, number>();

  constructor(readonly bare = "") {
    super("github.graphql");
  }

  get tracker() {
    return { kind: "github", repo: REPOSITORY, url: `${this.url}/api/v3` } as const;
  }

  get forge() {
    return { ...this.tracker, approval: "none" } as const;
  }

  /** As on GitHub, an open one follows its branch, and is merged once its head is reachable from its base. */
  get pulls() {
    for (const pull of this.stored.filter(({ state }) => state === "OPEN")) {
      const tip = this.tip(headRef(pull));
      if (tip && tip !== pull.headSha) git(this.bare, "update-ref", `refs/pull/${pull.number}/head`, tip);
      pull.headSha = tip || pull.headSha;
      if (this.isIn(pull.headSha, pull.base)) pull.state = "MERGED";
      else if (!tip) pull.state = "CLOSED";
    }
    return this.stored;
  }

  pull(number: number) {
    const pull = this.pulls.find((each) => each.number === number);
    if (!pull) throw notFound(`a PullRequest with the number of ${number}`);
    return pull;
  }

  openPull({ head, base, title, body = "" }: { head: string; base: string; title: string; body?: string }) {
    const [branch, owner = OWNER] = head.split(":").reverse();
    const headSha = this.tip(headRef({ owner, branch }));
    if (!headSha || !this.tip(base)) throw unprocessable("Head sha can't be blank, Base sha can't be blank");
    if (this.isIn(headSha, base)) throw unprocessable(`No commits between ${base} and ${branch}`);
    if (
      this.pulls.some((it) => it.state === "OPEN" && it.owner === owner && it.branch === branch && it.base === base)
    ) {
      throw unprocessable(`A pull request already exists for ${owner}:${branch}.`);
    }
    const number = this.nextNumber();
    git(this.bare, "update-ref", `refs/pull/${number}/head`, headSha);
    this.stored.push({
      number,
      title,
      body,
      owner,
      branch,
      base,
      headSha,
      state: "OPEN",
      comments: [],
      reviews: [],
      threads: [],
    });
    return number;
  }

  review(number: number, state: string, body = "", author = MEMBER) {
    const pull = this.pull(number);
    pull.reviews.push({ id: this.newId("PRR"), author, state, body, sha: pull.headSha });
  }

  startThread(number: number, path: string, bodies: string[], author = MEMBER) {
    const comments = bodies.map((body) => ({ id: this.newId("PRRC"), author, body, state: "SUBMITTED" }));
    const thread = { id: this.newId("PRRT"), path, line: 1, isResolved: false, comments };
    this.pull(number).threads.push(thread);
    return thread;
  }

  /** A person presses the button. */
  merge(number: number, method: "merge" | "squash" = "merge") {
    const pull = this.pull(number);
    const tree = git(this.bare, "merge-tree", "--write-tree", pull.base, pull.headSha);
    const parents = ["-p", pull.base, ...(method === "merge" ? ["-p", pull.headSha] : [])];
    const commit = git(this.bare, "commit-tree", tree, ...parents, "-m", `${pull.title} (#${number})`);
    git(this.bare, "update-ref", `refs/heads/${pull.base}`, commit);
    pull.state = "MERGED";
    return commit;
  }

  protected override nextNumber() {
    return this.issues.size + this.stored.length + 1;
  }

  protected rateLimited(wait: number): Reply {
    if (wait <= 60) {
      return {
        status: 403,
        headers: { "retry-after": `${wait}` },
        body: { message: "You have exceeded a secondary rate limit." },
      };
    }
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Math.ceil(Date.now() / 1000) + wait}` };
    return { status: 200, headers, body: { errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] } };
  }

  protected async serve(request: IncomingMessage, body: string): Promise<Reply> {
    const url = new URL(request.url ?? "", this.url);
    if (url.pathname.startsWith("/logs/")) return { status: 200, body: this.job(url.pathname.slice(6))?.log ?? "" };
    if (request.headers.authorization !== `token ${TOKEN}`)
      return { status: 401, body: { message: "Bad credentials" } };
    if (url.pathname !== "/api/graphql") return serveRest(request.method ?? "", url, this.rest(url));
    const { data, errors } = await this.graphql(body, {
      ...this.queries(),
      ...this.issueMutations(),
      ...this.pullMutations(),
    });
    return {
      status: 200,
      body: { data, errors: errors?.map(({ message, extensions }) => ({ message, type: extensions.type })) },
    };
  }

  private queries() {
    const node = ({ id }) => {
      if (id.startsWith("R_")) return this.repositoryView(id.slice(2));
      const thread = this.stored.flatMap((pull) => pull.threads).find((each) => each.id === id);
      return thread ? this.threadView(thread) : this.issueView(this.byNode(id));
    };
    const matching = ({ states, headRefName, baseRefName }) =>
      this.pulls.filter(
        (it) =>
          (states?.includes(it.state) ?? true) &&
          (headRefName ?? it.branch) === it.branch &&
          (baseRefName ?? it.base) === it.base,
      );
    return {
      node,
      nodes: ({ ids }) => ids.map((id: string) => node({ id })),
      repository: ({ owner, name }) => {
        if (`${owner}/${name}` !== REPOSITORY) throw notFound(`a Repository with the name '${owner}/${name}'`);
        return {
          ...this.repositoryView(REPOSITORY),
          pullRequest: ({ number }) => this.pullView(this.pull(number)),
          pullRequests: (args) =>
            this.pages(
              PAGE,
              () => matching(args),
              (pull) => this.pullView(pull),
            )(args),
          ref: ({ qualifiedName }) => (qualifiedName === "refs/heads/main" ? this.requirements() : {}),
          object: ({ oid }) => {
            const contexts = this.contexts(oid);
            return {
              __typename: "Commit",
              checkSuites: this.pages(PAGE, () => this.suitesWithNoJob()),
              statusCheckRollup: contexts.length > 0 ? { contexts: this.pages(PAGE, () => contexts) } : null,
            };
          },
        };
      },
    };
  }

  /** An app that is installed and never reports has a suite too. */
  private suitesWithNoJob() {
    const workflow = { id: "W_2", name: "Deploy" };
    const runs = this.runsWithNoJob.map((conclusion, databaseId) => ({
      conclusion,
      workflowRun: { databaseId, event: "pull_request", workflow },
    }));
    return [{}, ...runs].map((suite) => ({ ...suite, checkRuns: { totalCount: 0 } }));
  }

  private requirements() {
    const requiredStatusChecks = this.required.ruleset.map((context) => ({ context }));
    return {
      refUpdateRule: { requiredStatusCheckContexts: this.required.classic },
      rules: { nodes: [{}, { parameters: { __typename: "RequiredStatusChecksParameters", requiredStatusChecks } }] },
    };
  }

  private pullMutations() {
    const byId = (id: string) => this.pull(Number(id.slice(3)));
    const text = ({ title, body }) => {
      if (title.length > 256) throw unprocessable("Title is too long (maximum is 256 characters)");
      for (const [, number] of `${title}\n${body}`.matchAll(CLOSING)) this.closedByKeyword.push(number);
      return { title: this.store(title), body: this.store(body) };
    };
    return {
      createPullRequest: ({ input }) => {
        const number = this.openPull({ head: input.headRefName, base: input.baseRefName, ...text(input) });
        return { pullRequest: this.pullView(this.pull(number)) };
      },
      updatePullRequest: ({ input }) => {
        const pull = byId(input.pullRequestId);
        return Object.assign(pull, text({ title: pull.title, ...input }));
      },
      closePullRequest: ({ input }) => Object.assign(byId(input.pullRequestId), { state: "CLOSED" }),
      addComment: ({ input: { subjectId, body } }) => {
        const { comments } = subjectId.startsWith("PR_") ? byId(subjectId) : this.byNode(subjectId);
        comments.push({
          id: this.newId("IC"),
          author: DROVER,
          body: this.store(body),
          createdAt: this.now(),
          updatedAt: this.now(),
        });
        return {};
      },
    };
  }

  private rest(url: URL): RestHandlers {
    return {
      permission: ({ username }) => {
        const permission = this.permissions[username] ?? "read";
        return { status: 200, body: { permission, role_name: permission, user: null } };
      },
      logs: ({ job_id }) => ({ status: 302, headers: { location: `${this.url}/logs/${job_id}` } }),
      "rerun-failed-jobs": ({ run_id }) => {
        const { sha } = this.runs[Number(run_id) - 1];
        this.attempts.set(sha, (this.attempts.get(sha) ?? 1) + 1);
        return { status: 201, body: {} };
      },
      rerequest: () => ({ status: 403, body: { message: "This check run does not belong to the authenticated app" } }),
      files: ({ pull_number, page = "1", per_page = "30" }) => {
        const files = this.files(this.pull(Number(pull_number))).slice(0, 3000);
        const size = Math.min(Number(per_page), PAGE, this.pageSize);
        const end = Number(page) * size;
        url.searchParams.set("page", `${Number(page) + 1}`);
        return {
          status: 200,
          headers: end < files.length ? { link: `<${url}>; rel="next"` } : {},
          body: files.slice(end - size, end),
        };
      },
    };
  }

  private pullView(pull: StoredPull) {
    const latest = () => {
      const opinions = pull.reviews.filter(({ state }) => state !== "COMMENTED");
      return [...new Map(opinions.map((review) => [review.author, review])).values()];
    };
    return {
      ...pull,
      id: `PR_${pull.number}`,
      url: `${this.url}/${REPOSITORY}/pull/${pull.number}`,
      headRefName: pull.branch,
      headRefOid: pull.headSha,
      headRepositoryOwner: actorView(pull.owner),
      isCrossRepository: pull.owner !== OWNER,
      mergedAt: pull.state === "MERGED" ? seconds(this.now()) : null,
      changedFiles: () => this.files(pull).length,
      comments: this.pages(PAGE, () => pull.comments, commentView),
      latestOpinionatedReviews: this.pages(PAGE, latest, (it) => ({
        ...it,
        author: actorView(it.author),
        commit: { oid: it.sha },
      })),
      reviewThreads: this.pages(
        PAGE,
        () => pull.threads,
        (thread) => this.threadView(thread),
      ),
    };
  }

  private threadView(thread: StoredPull["threads"][number]) {
    const comments = this.pages(
      PAGE,
      () => thread.comments,
      (it) => ({ ...it, author: actorView(it.author) }),
    );
    return { ...thread, __typename: "PullRequestReviewThread", comments };
  }

  /** Every attempt's runs stay listed, as they do on GitHub. */
  private contexts(sha: string) {
    const attempt = this.attempts.get(sha) ?? 1;
    for (const { name } of this.ci(sha, attempt)) {
      const known = this.runs.some((run) => run.sha === sha && run.attempt === attempt && run.name === name);
      if (!known) this.runs.push({ id: this.runs.length + 1, sha, attempt, name });
    }
    const runs = this.runs.filter((run) => run.sha === sha);
    const workflowRun = { databaseId: runs[0]?.id, event: "pull_request", workflow: { id: "W_1", name: "CI" } };
    const isOver = !this.hasJobToCome && this.ci(sha, attempt).every((job) => job.conclusion !== null);
    const status = isOver ? "COMPLETED" : "IN_PROGRESS";
    return [
      ...runs.toReversed().map(({ id }) => {
        const job = this.job(id);
        const checkSuite = {
          status,
          app: { slug: job?.app ?? "github-actions" },
          workflowRun: job?.app ? null : workflowRun,
        };
        return {
          ...job,
          __typename: "CheckRun",
          databaseId: id,
          completedAt: job?.conclusion && seconds(id * 1000),
          checkSuite,
        };
      }),
      ...(this.statuses.get(sha) ?? []).map((status) => ({ ...status, __typename: "StatusContext" })),
    ];
  }

  private job(id: number | string) {
    const { sha, attempt, name } = this.runs[Number(id) - 1];
    return this.ci(sha, attempt).find((job) => job.name === name);
  }

  private files({ base, headSha }: StoredPull) {
    const lines = git(this.bare, "-c", "core.quotePath=false", "diff", "--name-status", "-M", `${base}...${headSha}`)
      .split("\n")
      .filter(Boolean);
    return lines.map((line) => {
      const [kind, ...names] = line.split("\t");
      const status = { A: "added", D: "removed", R: "renamed" }[kind[0]] ?? "modified";
      const links = { blob_url: this.url, raw_url: this.url, contents_url: this.url };
      const renamed = names.length > 1 ? { previous_filename: names[0] } : {};
      return {
        sha: headSha,
        filename: names.at(-1),
        status,
        additions: 0,
        deletions: 0,
        changes: 0,
        ...links,
        ...renamed,
      };
    });
  }

  private tip(branch: string) {
    return git(this.bare, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
  }

  private isIn(sha: string, branch: string) {
    return git(this.bare, "for-each-ref", "--contains", sha, `refs/heads/${branch}`) !== "";
  }
}

function headRef({ owner, branch }: { owner: string; branch: string }) {
  return owner === OWNER ? branch : `forks/${owner}/${branch}`;
}
