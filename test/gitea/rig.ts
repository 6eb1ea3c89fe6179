import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import type { ForgeRig } from "../forges/suite.js";
import { GITEA, type GiteaServer, PASSWORD, serveGitea } from "../support/gitea-server.js";
import { DROVER, MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { needs } from "../support/needs.js";
import { until } from "../support/project.js";
import type { Fields, HostedRig } from "../trackers/suite.js";

export const hasGitea = needs("Gitea", GITEA, "Run .ci/install/gitea.sh.");

/** Drover's token has only the scopes that the manual asks for. */
const USERS = { [MEMBER]: "all", [STRANGER]: "all", [DROVER]: "write:repository,write:issue,read:user" };
const STATES = { pending: "pending", passed: "success", failed: "failure" };

/** One real Gitea for the tests around the call. The function makes a new repository on it. */
export function sharedGitea(pageSize?: number) {
  let server: GiteaServer;
  let stop: (() => Promise<void>) | undefined;
  let count = 0;
  beforeAll(async () => {
    const keep = (cleanUp: typeof stop) => {
      stop = cleanUp;
    };
    server = await serveGitea(USERS, keep, pageSize);
  });
  afterAll(() => stop?.());
  return () => repositoryOn(server, `shop${++count}`);
}

/**
 * Each hook starts the whole of Gitea's program, which is most of a push's cost. So here it hears only of branches that
 * can have a pull request, and enforces no protection. test/e2e/real-servers.test.ts pushes through every hook.
 */
function lightenHooks(hooks: string) {
  for (const name of ["pre-receive", "update"]) rmSync(join(hooks, name));
  const filter = `refs=$(grep -v ' refs/heads/drover/') || exit 0\necho "$refs" | hooks/post-receive.d/gitea`;
  writeFileSync(join(hooks, "post-receive"), `#!/bin/sh\n${filter}\n`);
}

/** MEMBER owns it, DROVER administers it, and STRANGER can only read it. */
async function repositoryOn(server: GiteaServer, name: string) {
  const { url, tokens } = server;
  const repo = `${MEMBER}/${name}`;
  const api = (request: string, body?: object, by = MEMBER) =>
    server.call(by, request.replace(" ", ` repos/${repo}/`).replace(/\/$/, ""), body);
  const remoteOf = (by: string, owner = by) => `${url.replace("//", `//${by}:${tokens[by]}@`)}/${owner}/${name}.git`;
  await server.call(MEMBER, "POST user/repos", { name, default_branch: "main" });
  lightenHooks(join(server.folder, "data/gitea-repositories", `${repo}.git`, "hooks"));
  await api(`PUT collaborators/${DROVER}`, { permission: "admin" });

  async function all(list: string) {
    const found = [];
    for (let page = 1; ; page++) {
      const items = await api(`GET ${list}${list.includes("?") ? "&" : "?"}page=${page}`);
      if (items.length === 0) return found;
      found.push(...items);
    }
  }
  const comments = async (number: number | string): Promise<string[]> =>
    (await api(`GET issues/${number}/comments`)).map(({ body }) => body);
  async function labelId(name: string) {
    const known = (await all("labels")).find((each) => each.name === name);
    return (known ?? (await api("POST labels", { name, color: "#00aabb" }))).id;
  }
  async function edit(_epic: string | undefined, id: string, { description, blockedBy = [] }: Fields) {
    if (description !== undefined) await api(`PATCH issues/${id}`, { body: description });
    for (const index of blockedBy)
      await api(`POST issues/${id}/dependencies`, { owner: MEMBER, repo: name, index: Number(index) });
  }
  async function addIssue(milestone: number | undefined, { title = "Untitled", labels = [], ...fields }: Fields) {
    const ids = [];
    for (const label of labels) ids.push(await labelId(label));
    const { number } = await api("POST issues", { title, body: fields.description, milestone, labels: ids });
    await edit(undefined, `${number}`, { blockedBy: fields.blockedBy });
    return `${number}`;
  }
  /** The API cannot resolve a thread, so this uses the page's own form. */
  async function resolve(comment: number) {
    const jar = new Map<string, string>();
    const visit = async (path: string, form?: Record<string, string>) => {
      const reply = await fetch(url + path, {
        headers: { cookie: [...jar].map((pair) => pair.join("=")).join("; ") },
        redirect: "manual",
        ...(form && { method: "POST", body: new URLSearchParams({ ...form, _csrf: jar.get("_csrf") ?? "" }) }),
      });
      for (const line of reply.headers.getSetCookie()) jar.set(...(line.split(/[=;]/, 2) as [string, string]));
      await reply.text();
      return reply.status;
    };
    await visit("/user/login", { user_name: MEMBER, password: PASSWORD });
    await visit(`/${repo}`);
    const form = { origin: "timeline", action: "Resolve", comment_id: `${comment}` };
    expect(await visit(`/${repo}/issues/resolve_conversation`, form)).toBe(200);
  }

  const env = { GITEA_TOKEN: tokens[DROVER] };
  const tracker: HostedRig = {
    config: { kind: "gitea", url, repo },
    env,
    missing: "99",
    async addEpic({ labels = [], ...fields }) {
      const { id } = await api("POST milestones", { title: "Release" });
      return addIssue(id, { ...fields, labels: ["epic", ...labels] });
    },
    addTicket: async (epic, fields) => addIssue(epic && (await api(`GET issues/${epic}`)).milestone.id, fields),
    edit,
    comment: (id, body, by) => api(`POST issues/${id}/comments`, { body }, by),
    addLabel: async (id, label) => api(`POST issues/${id}/labels`, { labels: [await labelId(label)] }),
    close: (id) => api(`PATCH issues/${id}`, { state: "closed" }),
  };
  const forge: ForgeRig = {
    config: { kind: "gitea", url, repo, approval: "none" },
    env,
    remote: remoteOf(MEMBER),
    ready: () => until(async () => !(await api("GET ")).empty),
    async fork(ref) {
      await api("POST forks", {}, STRANGER);
      return { remote: remoteOf(STRANGER), ref };
    },
    openFromFork: async (branch, title) =>
      (await api("POST pulls", { head: `${STRANGER}:${branch}`, base: "main", title }, STRANGER)).number,
    review: (number, verdict, body, by) =>
      api(`POST pulls/${number}/reviews`, { event: verdict === "approve" ? "APPROVED" : "REQUEST_CHANGES", body }, by),
    async thread(number, path, body, by) {
      const reviews = `pulls/${number}/reviews`;
      const { id } = await api(
        `POST ${reviews}`,
        { event: "COMMENT", comments: [{ path, body, new_position: 1 }] },
        by,
      );
      return { resolve: async () => resolve((await api(`GET ${reviews}/${id}/comments`))[0].id) };
    },
    status: (sha, context, state, description) =>
      api(`POST statuses/${sha}`, { context, state: STATES[state], description }),
    edit: (number, text) => api(`PATCH pulls/${number}`, text),
    // Gitea refuses until it has found, in the background, that there is no conflict.
    merge: (number) =>
      expect.poll(() => api(`POST pulls/${number}/merge`, { Do: "merge" }), { timeout: 60_000 }).toBeUndefined(),
    async pulls() {
      const found = (await all("pulls?state=all")).sort((a, b) => a.number - b.number);
      for (const pull of found) pull.comments = await comments(pull.number);
      return found;
    },
  };
  return { api, all, comments, remoteOf, tracker, forge };
}
