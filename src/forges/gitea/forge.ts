import picomatch from "picomatch";
import { z } from "zod";
import type { Clock } from "../../clock.js";
import { GiteaClient, type GiteaConfig, PAGE } from "../../hosting/gitea-client.js";
import { path } from "../../hosting/rest-client.js";
import { inertBody, inertTitle } from "../../inert.js";
import type { ChangedFiles, Check, Forge, ForkPullRequest, HostedForge, PullRequest } from "../contract.js";
import { ownPart, withOwnPart } from "../description.js";
import { readProtection } from "./protection.js";
import { readReviews } from "./reviews.js";

const side = z.object({
  /** The branch's name, even once it is deleted. */
  label: z.string(),
  sha: z.string(),
  repo_id: z.number(),
  repo: z.object({ owner: z.object({ login: z.string() }) }).nullable(),
});
const pull = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: z.string(),
  state: z.enum(["open", "closed"]),
  merged: z.boolean(),
  merged_at: z.string().nullable(),
  changed_files: z.number().optional(),
  head: side,
  base: side,
});
type Pull = z.infer<typeof pull>;

const status = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});

const isFork = ({ head, base }: Pull): boolean => head.repo_id !== base.repo_id;
const ownerOf = ({ head }: Pull): string => head.repo?.owner.login ?? "ghost";

export function openGiteaForge(config: GiteaConfig, remoteUrl: string, clock: Clock): HostedForge {
  return new GiteaForge(new GiteaClient(config, remoteUrl, clock));
}

class GiteaForge implements HostedForge {
  private readonly pulls: string;

  constructor(private readonly client: GiteaClient) {
    this.pulls = `${client.repo}/pulls`;
  }

  openPullRequest: Forge["openPullRequest"] = async ({ head, base, title, body }) => {
    const [branch, owner] = head.split(":").reverse();
    const part = ownPart(body);
    // Anyone's fork can have a branch of the same name.
    const isWanted = (each: Pull): boolean =>
      each.head.label === branch && (owner ? ownerOf(each).toLowerCase() === owner.toLowerCase() : !isFork(each));
    const found = await this.client.ensure(
      { method: "POST", path: this.pulls, body: { head, base, title: inertTitle(title), body: part } },
      pull,
      async () => (await this.openInto(base)).find(isWanted),
    );
    const updated = withOwnPart(found.body, part);
    if (updated !== found.body) await this.edit(found.number, { body: updated });
    return { number: found.number, url: found.html_url };
  };

  async pullRequest(number: number): Promise<PullRequest> {
    const { html_url: url, state, merged, head } = await this.read(number);
    const reviews = await readReviews(this.client, number);
    return { number, url, state: merged ? "merged" : state, headSha: head.sha, ...reviews };
  }

  /** Gitea has no way to ask for several. */
  async pullRequests(numbers: number[]): Promise<PullRequest[]> {
    const read = [];
    for (const number of numbers) read.push(await this.pullRequest(number));
    return read;
  }

  /** Gitea's own Actions report as statuses too. */
  async checks(sha: string): Promise<Check[]> {
    const all = await this.client.list(this.client.repo + path`/statuses/${sha}`, status, {
      ...PAGE,
      sort: "highestindex",
    });
    const latest = new Map(all.sort((a, b) => a.id - b.id).map((each) => [each.context, each]));
    return [...latest.values()].map(({ context: name, status, description, target_url }): Check => {
      if (status === "success" || status === "skipped") return { name, state: "passed", output: "" };
      if (status === "pending") return { name, state: "pending", output: "" };
      const output = [description, target_url].filter(Boolean).join("\n") || `It ended as ${status}.`;
      return { name, state: "failed", output };
    });
  }

  /** Gitea names them by patterns, in which `*` matches a slash too. */
  async missingChecks(branch: string, present: string[]): Promise<string[]> {
    const rule = z.object({ enable_status_check: z.boolean(), status_check_contexts: z.array(z.string()).nullable() });
    const found = await this.client.get(this.client.repo + path`/branches/${branch}`, rule);
    const plain = (text: string): string => text.replace(/[^\w*?{},[\]-]/g, (it) => `_${it.charCodeAt(0)}_`);
    const isMet = (pattern: string): boolean =>
      present.some((name) => name === pattern || picomatch.isMatch(plain(name), plain(pattern)));
    return found.enable_status_check ? (found.status_check_contexts ?? []).filter((it) => it && !isMet(it)) : [];
  }

  async rerunChecks(): Promise<boolean> {
    return false;
  }

  async closePullRequest(number: number, reason: string): Promise<void> {
    const { client } = this;
    const body = inertBody(reason).trim();
    if ((await this.read(number)).state !== "open") return;
    const posted = async (): Promise<true | undefined> => {
      for (const each of await client.comments(number))
        if (each.body.trim() === body && (await client.isOwn(each))) return true;
      return undefined;
    };
    const comments = `${client.repo}/issues/${number}/comments`;
    if (body) await client.ensure({ method: "POST", path: comments, body: { body } }, z.unknown(), posted);
    await this.edit(number, { state: "closed" });
  }

  async forkPullRequests(base: string): Promise<ForkPullRequest[]> {
    return (await this.openInto(base)).filter(isFork).map((each) => ({
      number: each.number,
      url: each.html_url,
      title: each.title,
      owner: ownerOf(each),
      branch: each.head.label,
      headSha: each.head.sha,
      ref: `refs/pull/${each.number}/head`,
    }));
  }

  allPullRequests: Forge["allPullRequests"] = async () =>
    (await this.client.list(this.pulls, pull, { ...PAGE, state: "all" })).map((each) => ({
      number: each.number,
      title: each.title,
      state: each.merged ? "MERGED" : each.state === "open" ? "OPEN" : "CLOSED",
      isCrossRepository: isFork(each),
      mergedAt: each.merged_at,
    }));

  async changedFiles(number: number): Promise<ChangedFiles> {
    const before = await this.read(number);
    const file = z.object({ filename: z.string(), previous_filename: z.string().optional() });
    const files = await this.client.list(`${this.pulls}/${number}/files`, file, PAGE);
    const after = await this.read(number);
    return {
      paths: files.flatMap(({ filename, previous_filename: old }) => (old ? [old, filename] : filename)),
      complete: files.length === after.changed_files && before.head.sha === after.head.sha,
      headSha: after.head.sha,
    };
  }

  protection: HostedForge["protection"] = (base, pushes) => readProtection(this.client, base, pushes);

  private read(number: number): Promise<Pull> {
    return this.client.get(`${this.pulls}/${number}`, pull);
  }

  private async edit(number: number, body: object): Promise<void> {
    await this.client.send({ method: "PATCH", path: `${this.pulls}/${number}`, body }, z.unknown());
  }

  /** An older server does not know the filter. */
  private async openInto(base: string): Promise<Pull[]> {
    const open = await this.client.list(this.pulls, pull, { ...PAGE, state: "open", base_branch: base });
    return open.filter((each) => each.base.label === base);
  }
}
