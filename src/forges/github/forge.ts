import { z } from "zod";
import type { Clock } from "../../clock.js";
import { gitHubAddress } from "../../hosting/github-address.js";
import { GitHubClient } from "../../hosting/github-client.js";
import { drain } from "../../hosting/graphql.js";
import { inertBody, inertTitle } from "../../inert.js";
import type { ChangedFiles, Forge, ForkPullRequest, HostedForge, PullRequestLink } from "../contract.js";
import { ownPart, withOwnPart } from "../description.js";
import { GitHubChecks } from "./checks.js";
import * as operations from "./operations.js";
import { readProtection } from "./protection.js";
import { readPullRequest, readPullRequests } from "./reviews.js";

type Request = Parameters<Forge["openPullRequest"]>[0];

export function openGitHubForge(config: { repo?: string; url?: string }, remoteUrl: string, clock: Clock): HostedForge {
  const client = new GitHubClient(gitHubAddress(config, remoteUrl), clock);
  const checks = new GitHubChecks(client);
  return {
    openPullRequest: (request) => openPullRequest(client, request),
    pullRequest: (number) => readPullRequest(client, number),
    pullRequests: (numbers) => readPullRequests(client, numbers),
    checks: (sha) => checks.of(sha),
    missingChecks: (branch, present) => checks.missing(branch, present),
    rerunChecks: (sha) => checks.rerun(sha),
    closePullRequest: (number, reason) => closePullRequest(client, number, reason),
    forkPullRequests: (base) => forkPullRequests(client, base),
    allPullRequests: () => drain((after) => client.ask(operations.allPullRequests, { after })),
    changedFiles: (number) => changedFiles(client, number),
    protection: (base, pushes) => readProtection(client, base, pushes),
  };
}

async function openPullRequest(client: GitHubClient, { head, base, ...text }: Request): Promise<PullRequestLink> {
  const [branch, owner = client.address.owner] = head.split(":").reverse();
  const title = inertTitle(text.title);
  const body = ownPart(text.body);
  let repository = "";
  const find = async () => {
    const candidates = await drain(async (after) => {
      const found = await client.ask(operations.findPullRequests, { branch, base, after });
      repository = found.id;
      return found.pullRequests;
    });
    // Anyone's fork can have a branch of the same name.
    return candidates.find((each) =>
      head.includes(":")
        ? each.headRepositoryOwner?.login.toLowerCase() === owner.toLowerCase()
        : !each.isCrossRepository,
    );
  };

  const open = await find();
  const updated = open && withOwnPart(open.body, body);
  if (open && updated !== open.body) await client.ask(operations.updatePullRequest, { id: open.id, body: updated });
  const { number, url } =
    open ?? (await client.create(operations.createPullRequest, { repository, head, base, title, body }, find));
  return { number, url };
}

async function closePullRequest(client: GitHubClient, number: number, reason: string): Promise<void> {
  const body = inertBody(reason).trim();
  const read = (after: string | null) => client.ask(operations.conversation, { number, after });
  const { id, state, comments } = await read(null);
  if (state !== "OPEN") return;
  const posted = async (first?: typeof comments) =>
    (await drain(async (after) => (await read(after)).comments, first)).find(
      (comment) => comment.viewerDidAuthor && comment.body.trim() === body,
    );
  if (!(await posted(comments))) await client.create(operations.commentOnPullRequest, { id, body }, posted);
  await client.ask(operations.closePullRequest, { id });
}

async function forkPullRequests(client: GitHubClient, base: string): Promise<ForkPullRequest[]> {
  const open = await drain((after) => client.ask(operations.openPullRequests, { base, after }));
  return open
    .filter((each) => each.isCrossRepository)
    .map(({ number, url, title, headRepositoryOwner, headRefName, headRefOid }) => ({
      number,
      url,
      title,
      owner: headRepositoryOwner?.login ?? "ghost",
      branch: headRefName,
      headSha: headRefOid,
      ref: `refs/pull/${number}/head`,
    }));
}

/** Through REST, because GraphQL does not give a renamed file's old name. The list stops at 3,000 files. */
async function changedFiles(client: GitHubClient, number: number): Promise<ChangedFiles> {
  const before = await client.ask(operations.diffSize, { number });
  const files = await client.restList(
    "GET /repos/{owner}/{repo}/pulls/{number}/files",
    { number },
    z.object({ filename: z.string(), previous_filename: z.string().optional() }),
  );
  const after = await client.ask(operations.diffSize, { number });
  return {
    paths: files.flatMap((file) => (file.previous_filename ? [file.previous_filename, file.filename] : file.filename)),
    complete: files.length === after.changedFiles && before.headRefOid === after.headRefOid,
    headSha: after.headRefOid,
  };
}
