import { z } from "zod";
import type { Clock } from "../clock.js";
import { CredentialsError, DroverError } from "../errors.js";
import { withoutCredentials } from "../git/git.js";
import { keyIn } from "./key.js";
import { partsOfRemote } from "./remote-parts.js";
import { onStatus, path, RestClient } from "./rest-client.js";

const TOKEN_HINT =
  "Set GITEA_TOKEN to a token of an administrator of the repository, with the scopes write:repository, write:issue and read:user.";
const PERMISSION_TTL_MS = 3_600_000;

/** The most that Gitea gives by default. A server that is set to fewer gives fewer. */
export const PAGE = { limit: 50 };

/** Who wrote something. What was imported from another service is shown under the importer's account. */
export const authored = z.object({
  user: z.object({ id: z.number(), login: z.string() }).nullable(),
  original_author: z.string().optional(),
});
export type Authored = z.infer<typeof authored>;

export const comment = authored.extend({
  id: z.number(),
  body: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
});

export interface GiteaConfig {
  repo?: string;
  url?: string;
}

const OTHER_FORGE = /(^|\.)(github\.com|ghe\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)$/;

/** Without `url`, the server is the remote's, if git reaches that over HTTP: it is already sent the same credentials. */
export function giteaAddress(config: GiteaConfig, remoteUrl: string): { api: string; owner: string; repo: string } {
  const remote = partsOfRemote(remoteUrl);
  const folders = remote?.path.split("/") ?? [];
  const [owner, repo] = config.repo?.split("/") ?? folders.slice(-2);
  const server =
    config.url ??
    (remote?.origin && !OTHER_FORGE.test(remote.host) && [remote.origin, ...folders.slice(0, -2)].join("/"));
  if (server && owner && repo) return { api: `${server.replace(/(\/api\/v1)?\/*$/, "")}/api/v1`, owner, repo };
  throw new DroverError(
    "usage",
    `Cannot tell the Gitea ${server ? "repository" : "server"} from "${withoutCredentials(remoteUrl)}".`,
    `In drover.yaml, set ${server ? "`repo: OWNER/NAME`" : "`url: https://HOST`"} beside \`kind: gitea\`.`,
  );
}

/** One repository's API, and who may write there. */
export class GiteaClient extends RestClient {
  readonly owner: string;
  readonly name: string;
  /** The path of the repository. */
  readonly repo: string;
  private self: number | undefined;
  private readonly writers = new Map<number, { canWrite: boolean; at: number }>();

  constructor(config: GiteaConfig, remoteUrl: string, clock: Clock) {
    const { api, owner, repo } = giteaAddress(config, remoteUrl);
    const authorization = async (): Promise<string> => `token ${await keyIn("GITEA_TOKEN", TOKEN_HINT)}`;
    super({ kind: "gitea", root: api, secret: "GITEA_TOKEN", hint: TOKEN_HINT, authorization }, clock);
    this.owner = owner;
    this.name = repo;
    this.repo = path`/repos/${owner}/${repo}`;
  }

  async isOwn({ user, original_author }: Authored): Promise<boolean> {
    this.self ??= (await this.get("/user", z.object({ id: z.number() }))).id;
    return !original_author && user?.id === this.self;
  }

  /** If Gitea will not say, this throws: to answer "no" would pass over a reviewer's request for changes. */
  async canWrite({ user, original_author }: Authored): Promise<boolean> {
    // A deleted account, and the one that Actions use, have ids below 1.
    if (!user || user.id < 1 || original_author) return false;
    const known = this.writers.get(user.id);
    if (known && this.clock.now() - known.at < PERMISSION_TTL_MS) return known.canWrite;
    const { permission } = await this.get(
      this.repo + path`/collaborators/${user.login}/permission`,
      z.object({ permission: z.string() }),
    ).catch(onStatus([404], { permission: "none" }));
    const canWrite = ["owner", "admin", "write"].includes(permission);
    this.writers.set(user.id, { canWrite, at: this.clock.now() });
    return canWrite;
  }

  /** Gitea tells only an administrator who else may write. */
  async requireAdmin(): Promise<void> {
    const { permissions } = await this.get(this.repo, z.object({ permissions: z.object({ admin: z.boolean() }) }));
    if (permissions.admin) return;
    const message = `GITEA_TOKEN is not an administrator's of ${this.owner}/${this.name}, so it cannot ask who may write there.`;
    throw new CredentialsError(message, TOKEN_HINT);
  }

  /** Those of an issue or a pull request, oldest first. Gitea does not page them. */
  comments(number: number | string): Promise<z.infer<typeof comment>[]> {
    return this.list(this.repo + path`/issues/${number}/comments`, comment);
  }
}
