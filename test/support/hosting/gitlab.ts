import type { IncomingMessage } from "node:http";
import { git } from "../repository.js";
import { GitLabIssues, iso, missing, PROJECT, PROJECT_ID } from "./gitlab-issues.js";
import { type Given, Refusal, type Routes } from "./rest-stand-in.js";
import { DROVER, MEMBER, STRANGER, type StoredComment } from "./stand-in.js";

const FORK_ID = 99;

interface Discussion {
  notes: StoredComment[];
  isSystem?: boolean;
  /** A thread on this file's first line. */
  path?: string;
  isResolved?: boolean;
}

interface StoredRequest {
  iid: number;
  title: string;
  body: string;
  author: string;
  branch: string;
  base: string;
  isFromFork: boolean;
  state: "opened" | "closed" | "merged";
  /** Oldest first. */
  versions: { sha: string; at: number }[];
  discussions: Discussion[];
  /** Each reviewer's latest word. */
  verdicts: Map<string, { isApproval: boolean; at: number }>;
}

interface Job {
  name: string;
  status: string;
  allow_failure?: boolean;
  log?: string;
  description?: string;
}

interface StoredPipeline {
  id: number;
  sha: string;
  ref: string;
  source: string;
  /** Without one, it follows from the jobs. */
  status?: string;
  jobs: (Job & { id: number })[];
  /** Of a trial merge. */
  parents?: string[];
}

/**
 * A stand-in for GitLab, over a real bare repository. It is not the real service. STRANGER has a fork, whose branches are
 * those under `forks/` in that repository.
 */
export class GitLabStandIn extends GitLabIssues {
  /** What CI makes of a commit. `attempt` goes up with each retry. */
  ci: (sha: string, attempt: number) => Job[] = () => [];
  /** Servers before 18 do not say when an approval was given. */
  tellsApprovalTimes = true;
  diffLimit = 1000;
  protectedBranches = [{ name: "main", allow_force_push: false, push_access_levels: [{ access_level: 40 }] }];
  pushRule: object | undefined;
  private readonly stored: StoredRequest[] = [];
  private readonly pipelines: StoredPipeline[] = [];
  private tips = "";
  private lastTick = 0;

  constructor(readonly bare = "") {
    super();
  }

  get forge() {
    return { ...this.tracker, approval: "none" } as const;
  }

  /** As on GitLab, an open one follows its branch, and is merged once its head is reachable from its base. */
  get mergeRequests() {
    const open = this.stored.filter(({ state }) => state === "opened");
    const tips = open.length > 0 ? git(this.bare, "for-each-ref", "refs/heads") : this.tips;
    for (const request of tips === this.tips ? [] : open) {
      const tip = tipIn(tips, request);
      if (tip && tip !== headOf(request)) this.addVersion(request, tip);
      if (git(this.bare, "for-each-ref", "--contains", headOf(request), `refs/heads/${request.base}`))
        request.state = "merged";
      else if (!tip) request.state = "closed";
    }
    this.tips = tips;
    return this.stored;
  }

  mergeRequest(iid: number | string) {
    const request = this.mergeRequests[Number(iid) - 1];
    if (!request) throw missing("Merge Request");
    return request;
  }

  open(fields: Pick<StoredRequest, "title" | "branch"> & Partial<StoredRequest>) {
    const iid = this.stored.length + 1;
    const blank = { body: "", author: MEMBER, base: "main", isFromFork: false, versions: [], discussions: [] };
    const request: StoredRequest = { iid, state: "opened", verdicts: new Map(), ...blank, ...fields };
    const same = this.mergeRequests.find(
      (it) =>
        it.state === "opened" &&
        it.branch === request.branch &&
        it.base === request.base &&
        it.isFromFork === request.isFromFork,
    );
    if (same)
      throw new Refusal(409, {
        message: [`Another open merge request already exists for this source branch: !${same.iid}`],
      });
    const tip = tipIn(git(this.bare, "for-each-ref", "refs/heads"), request);
    if (!tip) throw new Refusal(400, { message: { source_branch: ["does not exist"] } });
    this.addVersion(request, tip);
    this.stored.push(request);
    return iid;
  }

  /** An approval stays through later pushes, as it does by default. */
  review(iid: number, isApproval: boolean, summary = "", by = MEMBER) {
    const request = this.mergeRequest(iid);
    if (summary) this.say(request, summary, by);
    request.verdicts.set(by, { isApproval, at: this.tick() });
    this.say(request, isApproval ? "approved this merge request" : "requested changes", by, { isSystem: true });
  }

  startThread(iid: number, path: string, text: string, by = MEMBER) {
    return this.say(this.mergeRequest(iid), text, by, { path, isResolved: false });
  }

  /** A person presses the button. */
  merge(iid: number) {
    const request = this.mergeRequest(iid);
    const tree = git(this.bare, "merge-tree", "--write-tree", request.base, headOf(request));
    const commit = git(this.bare, "commit-tree", tree, "-p", request.base, "-p", headOf(request), "-m", request.title);
    git(this.bare, "update-ref", `refs/heads/${request.base}`, commit);
    request.state = "merged";
  }

  addPipeline({ jobs = [], ...fields }: Partial<Omit<StoredPipeline, "jobs">> & { sha: string; jobs?: Job[] }) {
    const pipeline = {
      id: this.serialNumber(),
      ref: "work",
      source: "push",
      ...fields,
      jobs: jobs.map((job) => this.numbered(job)),
    };
    this.pipelines.push(pipeline);
    return pipeline;
  }

  /** Another service reports on a commit. */
  report(sha: string, job: Job) {
    const known = this.pipelines.find((each) => each.sha === sha && each.source === "external");
    const pipeline = known ?? this.addPipeline({ sha, source: "external" });
    pipeline.jobs = [...pipeline.jobs.filter(({ name }) => name !== job.name), this.numbered(job)];
  }

  protected routes(request: IncomingMessage): Routes {
    const one = "/projects/{id}/merge_requests/{merge_request_iid}";
    const of = (given: Given) => this.mergeRequest(given.merge_request_iid);
    const page = (given: Given, items: unknown[]) => this.page(request, given, items);
    const fork = { id: FORK_ID, namespace: { path: STRANGER, full_path: STRANGER } };
    return {
      ...this.issueRoutes(request),
      ...this.pipelineRoutes(page),
      "GET /projects/{id}": ({ id }) =>
        id === PROJECT ? { id: PROJECT_ID, namespace: { path: "web", full_path: "acme/web" } } : fork,
      "GET /projects/{id}/forks": (given) => page(given, [fork]),
      "GET /projects/{id}/merge_requests": (given) => {
        if (given.id !== PROJECT) throw missing("Project");
        const found = this.mergeRequests.filter(
          ({ state, branch, base }) =>
            [state, "all"].includes(given.state) &&
            (given.source_branch ?? branch) === branch &&
            (given.target_branch ?? base) === base,
        );
        return page(
          given,
          found.map((each) => this.requestView(each)),
        );
      },
      "POST /projects/{id}/merge_requests": ({
        id,
        source_branch: branch,
        target_branch: base,
        target_project_id,
        title,
        description,
      }) => {
        const isFromFork = id === `${FORK_ID}`;
        if (isFromFork && target_project_id !== PROJECT_ID) throw new Error("This would open it in the fork");
        const text = { title: this.title(title), body: this.store(description) };
        return this.requestView(this.stored[this.open({ branch, base, isFromFork, author: DROVER, ...text }) - 1]);
      },
      [`GET ${one}`]: (given) => {
        const found = of(given);
        const latest = this.pipelines.findLast(({ ref }) => ref === `refs/merge-requests/${found.iid}/merge`);
        const { length } = this.diffs(found);
        const changes_count = length > this.diffLimit ? `${this.diffLimit}+` : `${length}`;
        return { ...this.requestView(found), changes_count, head_pipeline: latest ? this.pipelineView(latest) : null };
      },
      [`PUT ${one}`]: (given) => {
        const found = of(given);
        if (given.description !== undefined) found.body = this.store(given.description);
        if (given.state_event) found.state = "closed";
        return this.requestView(found);
      },
      [`GET ${one}/notes`]: (given) =>
        page(
          given,
          of(given).discussions.flatMap((each) => this.notesIn(each)),
        ),
      [`POST ${one}/notes`]: (given) => this.notesIn(this.say(of(given), this.store(given.body), DROVER))[0],
      [`GET ${one}/discussions`]: (given) =>
        page(
          { ...given, sort: "asc" },
          of(given).discussions.map((each) => ({ notes: this.notesIn(each) })),
        ),
      [`GET ${one}/reviewers`]: (given) =>
        page(
          given,
          [...of(given).verdicts].map(([name, { isApproval }]) => ({
            user: this.userView(name),
            state: isApproval ? "approved" : "requested_changes",
          })),
        ),
      [`GET ${one}/approvals`]: (given) => ({
        approved_by: [...of(given).verdicts]
          .filter(([, { isApproval }]) => isApproval)
          .map(([name, { at }]) => ({
            user: this.userView(name),
            approved_at: this.tellsApprovalTimes ? iso(at) : undefined,
          })),
      }),
      [`GET ${one}/versions`]: (given) =>
        page(
          given,
          of(given).versions.map(({ sha, at }, id) => ({ id, head_commit_sha: sha, created_at: iso(at) })),
        ),
      [`GET ${one}/diffs`]: (given) => page(given, this.diffs(of(given)).slice(0, this.diffLimit)),
      "GET /projects/{id}/repository/commits/{sha}/merge_requests": (given) =>
        page(
          given,
          this.mergeRequests.filter((each) => headOf(each) === given.sha).map((each) => this.requestView(each)),
        ),
      "GET /projects/{id}/repository/branches/{branch}": ({ branch }) => ({
        protected: this.protectedBranches.some(({ name }) => name === branch),
      }),
      "GET /projects/{id}/protected_branches": (given) => page(given, this.protectedBranches),
      "GET /projects/{id}/push_rule": () => {
        if (!this.pushRule) throw missing("Push Rule");
        return this.pushRule;
      },
    };
  }

  private pipelineRoutes(page: (given: Given, items: unknown[]) => unknown): Routes {
    const byId = (id: unknown) => this.pipelines.find((each) => each.id === Number(id)) as StoredPipeline;
    return {
      "GET /projects/{id}/pipelines": (given) => {
        const { sha } = given;
        const jobs = this.pipelines.some((each) => each.sha === sha) ? [] : this.ci(sha, 1);
        if (jobs.length > 0) this.addPipeline({ sha, jobs });
        return page(
          given,
          this.pipelines.filter((each) => each.sha === sha).map((each) => this.pipelineView(each)),
        );
      },
      "POST /projects/{id}/pipelines/{pipeline_id}/retry": ({ pipeline_id }) => {
        const pipeline = byId(pipeline_id);
        const again = pipeline.source === "external" ? [] : this.ci(pipeline.sha, 2);
        pipeline.jobs = pipeline.jobs.map((job) => {
          const next = job.status === "failed" && again.find(({ name }) => name === job.name);
          return next ? this.numbered(next) : job;
        });
        return this.pipelineView(pipeline);
      },
      "GET /projects/{id}/repository/commits/{sha}/statuses": (given) =>
        page(
          given,
          byId(given.pipeline_id).jobs.map(({ log: _, ...job }) => ({ allow_failure: false, ...job })),
        ),
      "GET /projects/{id}/repository/commits/{sha}": ({ sha }) => ({
        parent_ids: this.pipelines.find((each) => each.sha === sha)?.parents,
      }),
      "GET /projects/{id}/jobs/{job_id}/trace": ({ job_id }) => {
        const { log } = this.pipelines.flatMap(({ jobs }) => jobs).find(({ id }) => `${id}` === job_id) ?? {};
        if (log === undefined) throw missing("Job");
        return log;
      },
    };
  }

  private pipelineView({ id, sha, ref, source, status, jobs }: StoredPipeline) {
    const counted = jobs.filter((job) => !job.allow_failure).map((job) => job.status);
    const overall = ["pending", "running", "failed"].find((each) => counted.includes(each)) ?? "success";
    return {
      id,
      project_id: PROJECT_ID,
      sha,
      ref,
      source,
      status: status ?? overall,
      web_url: `${this.url}/pipelines/${id}`,
    };
  }

  private requestView(request: StoredRequest) {
    const { iid, title, body, state, author, branch, isFromFork } = request;
    return {
      iid,
      web_url: `${this.tracker.url}/${PROJECT}/-/merge_requests/${iid}`,
      title,
      description: body || null,
      state,
      author: this.userView(author),
      sha: headOf(request),
      source_branch: branch,
      source_project_id: isFromFork ? FORK_ID : PROJECT_ID,
      target_project_id: PROJECT_ID,
      merged_at: state === "merged" ? iso(this.now()) : null,
    };
  }

  private notesIn({ notes, isSystem, path, isResolved }: Discussion) {
    const thread = path && { resolvable: true, resolved: isResolved, position: { new_path: path, new_line: 1 } };
    return notes.map((note) => ({ ...this.noteView(note, isSystem), ...thread }));
  }

  private say(request: StoredRequest, body: string, author: string, kind: Partial<Discussion> = {}) {
    const at = this.tick();
    const discussion = {
      notes: [{ id: `${this.serialNumber()}`, author, body, createdAt: at, updatedAt: at }],
      ...kind,
    };
    request.discussions.push(discussion);
    return discussion;
  }

  private addVersion(request: StoredRequest, sha: string) {
    git(this.bare, "update-ref", `refs/merge-requests/${request.iid}/head`, sha);
    request.versions.push({ sha, at: this.tick() });
    this.changes.delete(request);
  }

  private readonly changes = new Map<StoredRequest, { old_path: string; new_path: string }[]>();

  private diffs(request: StoredRequest) {
    const read = () =>
      git(
        this.bare,
        "-c",
        "core.quotePath=false",
        "diff",
        "--name-status",
        "-M",
        `${request.base}...${headOf(request)}`,
      )
        .split("\n")
        .filter(Boolean)
        .map((line) => line.split("\t"))
        .map(([, old_path, new_path = old_path]) => ({ old_path, new_path }));
    const diffs = this.changes.get(request) ?? read();
    this.changes.set(request, diffs);
    return diffs;
  }

  private numbered(job: Job) {
    return { ...job, id: this.serialNumber() };
  }

  /** No two things happen in one millisecond. */
  private tick() {
    this.lastTick = Math.max(this.lastTick + 1, this.now());
    return this.lastTick;
  }
}

function headOf({ versions }: StoredRequest) {
  return versions.at(-1)?.sha ?? "";
}

function tipIn(tips: string, { branch, isFromFork }: StoredRequest) {
  const ref = `\trefs/heads/${isFromFork ? "forks/" : ""}${branch}`;
  return tips
    .split("\n")
    .find((line) => line.endsWith(ref))
    ?.split(" ")[0];
}
