import pLimit from "p-limit";
import { z } from "zod";
import type { Clock } from "../../clock.js";
import { DroverError } from "../../errors.js";
import { GitLabClient } from "../../hosting/gitlab-client.js";
import { onStatus, path } from "../../hosting/rest-client.js";
import { inertBody, inertTitle } from "../../inert.js";
import type { ChangedFiles, Forge, ForkPullRequest, HostedForge, PullRequestLink } from "../contract.js";
import { ownPart, withOwnPart } from "../description.js";
import { isFromFork, type MergeRequest, mergeRequest, readMergeRequest, STATES } from "./merge-request.js";
import { readChecks, retryPipelines } from "./pipelines.js";
import { readProtection } from "./protection.js";
import { readReviewed } from "./reviews.js";

type Request = Parameters<Forge["openPullRequest"]>[0];

const project = z.object({ id: z.number(), namespace: z.object({ path: z.string(), full_path: z.string() }) });

export function openGitLabForge(config: { repo?: string; url?: string }, remoteUrl: string, clock: Clock): HostedForge {
  const client = new GitLabClient(config, remoteUrl, clock);
  const few = pLimit(4);
  return {
    openPullRequest: (request) => open(client, request),
    pullRequest: (number) => readReviewed(client, number),
    pullRequests: (numbers) => Promise.all(numbers.map((number) => few(readReviewed, client, number))),
    checks: (sha) => readChecks(client, sha),
    rerunChecks: (sha) => retryPipelines(client, sha),
    closePullRequest: (number, reason) => close(client, number, reason),
    forkPullRequests: (base) => fromForks(client, base),
    allPullRequests: () => everyOne(client),
    changedFiles: (number) => changedFiles(client, number),
    protection: (base, pushes) => readProtection(client, base, pushes),
  };
}

async function open(client: GitLabClient, { head, base, title, body }: Request): Promise<PullRequestLink> {
  const [branch, owner] = head.split(":").reverse();
  const fork = owner === undefined ? undefined : await forkOf(client, owner);
  const branches = { source_branch: branch, target_branch: base };
  const description = ownPart(body);
  // Anyone's fork can have a branch of the same name.
  const find = async (): Promise<MergeRequest | undefined> =>
    (await client.list("/merge_requests", mergeRequest, { state: "opened", ...branches })).find(
      (each) => each.source_project_id === (fork ?? each.target_project_id),
    );

  let found = await find();
  if (found) {
    const updated = withOwnPart(found.description, description);
    const update = client.write("PUT", path`/merge_requests/${found.iid}`, { description: updated });
    if (updated !== found.description) await client.rest.send(update, z.unknown());
  } else {
    // One from a fork is asked of the fork, and names the project that it is for.
    const target = fork && { target_project_id: (await client.get("", project)).id };
    const request = client.write("POST", "/merge_requests", {
      ...branches,
      ...target,
      title: inertTitle(title),
      description,
    });
    if (fork) request.path = path`/projects/${fork}/merge_requests`;
    found = await client.rest.create(request, mergeRequest, find);
  }
  return { number: found.iid, url: found.web_url };
}

async function forkOf(client: GitLabClient, owner: string): Promise<number> {
  const forks = await client.list("/forks", project, { membership: true });
  const fork = forks.find(({ namespace }) => namespace.path.toLowerCase() === owner.toLowerCase());
  if (fork) return fork.id;
  const hint = "Fork it on GitLab, and set GITLAB_TOKEN to a token of the fork's owner.";
  throw new DroverError("usage", `GitLab shows no fork of ${client.address.project} under ${owner}.`, hint);
}

async function close(client: GitLabClient, number: number, reason: string): Promise<void> {
  if (STATES[(await readMergeRequest(client, number)).state] !== "open") return;
  const inside = path`/merge_requests/${number}`;
  const body = inertBody(reason).replaceAll("\r", "").trim();
  const posted = async (): Promise<unknown> => {
    for (const note of await client.notes(inside))
      if (note.body.trim() === body && (await client.isSelf(note.author))) return note;
    return undefined;
  };
  if (body) await client.rest.ensure(client.write("POST", `${inside}/notes`, { body }), z.unknown(), posted);
  await client.rest.send(client.write("PUT", inside, { state_event: "close" }), z.unknown());
}

async function fromForks(client: GitLabClient, base: string): Promise<ForkPullRequest[]> {
  const open = await client.list("/merge_requests", mergeRequest, { state: "opened", target_branch: base });
  const owners = new Map<number | null, string>([[null, "ghost"]]);
  const found: ForkPullRequest[] = [];
  for (const { iid, web_url, title, source_project_id: fork, source_branch, sha } of open.filter(isFromFork)) {
    if (!sha) continue;
    const owner = owners.get(fork) ?? (await ownerOf(client, Number(fork)));
    owners.set(fork, owner);
    const ref = `refs/merge-requests/${iid}/head`;
    found.push({ number: iid, url: web_url, title, owner, branch: source_branch, headSha: sha, ref });
  }
  return found;
}

/** The whole path, since anyone can name a subgroup after someone else. */
async function ownerOf(client: GitLabClient, fork: number): Promise<string> {
  const found = await client.rest.get(path`/projects/${fork}`, project).catch(onStatus([404], undefined));
  return found?.namespace.full_path ?? "ghost";
}

async function everyOne(client: GitLabClient): ReturnType<Forge["allPullRequests"]> {
  const names = { open: "OPEN", closed: "CLOSED", merged: "MERGED" } as const;
  return (await client.list("/merge_requests", mergeRequest, { state: "all", sort: "asc" })).map((each) => ({
    number: each.iid,
    title: each.title,
    state: names[STATES[each.state]],
    isCrossRepository: isFromFork(each),
    mergedAt: each.merged_at,
  }));
}

/** Past the server's limit on a diff, the count ends in a plus. While the diff is being made, there is none. */
async function changedFiles(client: GitLabClient, number: number): Promise<ChangedFiles> {
  const before = await readMergeRequest(client, number);
  const diff = z.object({ old_path: z.string(), new_path: z.string() });
  const files = await client.list(path`/merge_requests/${number}/diffs`, diff);
  const after = await readMergeRequest(client, number);
  return {
    paths: files.flatMap((file) => [...new Set([file.old_path, file.new_path])]),
    complete: after.changes_count === `${files.length}` && before.sha === after.sha,
    headSha: after.sha ?? "",
  };
}
