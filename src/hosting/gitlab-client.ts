import { z } from "zod";
import type { Clock } from "../clock.js";
import { withCommands, withoutCommands } from "../inert.js";
import { type GitLabAddress, gitLabAddress } from "./gitlab-address.js";
import { keyIn } from "./key.js";
import { Memo } from "./memo.js";
import { onStatus, path, Refused, RestClient, type RestRequest } from "./rest-client.js";

const HINT = "Set GITLAB_TOKEN to a token with the scope api, of an account that is a Developer in the project.";
const DEVELOPER = 30;
/** The accounts that GitLab makes for access tokens and services. */
const BOT = /^(?:(?:project|group)_\d+_bot|service_account_)/;

export const user = z.object({ id: z.number(), username: z.string() });
export type User = z.infer<typeof user>;

/** A description or a comment, as it was before Drover kept GitLab from running its lines. */
export const markdown = z
  .string()
  .nullable()
  .transform((text) => withCommands(text ?? ""));

/** A comment, or with `system` a line of GitLab's own that says what its author did. */
export const note = z.object({
  id: z.number(),
  body: markdown,
  author: user,
  system: z.boolean(),
  created_at: z.string(),
  updated_at: z.string(),
});
export type Note = z.infer<typeof note>;

/** One project's API. */
export class GitLabClient {
  readonly address: GitLabAddress;
  readonly rest: RestClient;
  /** The path of the project in the API. */
  readonly project: string;
  private readonly self: Memo<User>;
  private readonly developers: Memo<boolean>;

  constructor(config: { repo?: string; url?: string }, remoteUrl: string, clock: Clock) {
    this.address = gitLabAddress(config, remoteUrl);
    this.project = path`/projects/${this.address.project}`;
    this.self = new Memo(clock);
    this.developers = new Memo(clock);
    this.rest = new RestClient(
      {
        kind: "gitlab",
        root: `${this.address.site}/api/v4`,
        secret: "GITLAB_TOKEN",
        hint: HINT,
        authorization: async () => `Bearer ${await keyIn("GITLAB_TOKEN", HINT)}`,
        // GitLab says 403 of a feature that the plan lacks, too.
        failure: ({ status, message }) =>
          status === 403 && /license/i.test(message)
            ? new Refused(status, `GitLab refused a request: ${message}`, "It needs a paid plan.")
            : undefined,
      },
      clock,
    );
  }

  /** Each of these takes a path inside the project. */
  get<T>(inside: string, reply: z.ZodType<T>, query?: RestRequest["query"]): Promise<T> {
    return this.rest.get(this.project + inside, reply, query);
  }

  list<T>(inside: string, item: z.ZodType<T>, query?: RestRequest["query"]): Promise<T[]> {
    return this.rest.list(this.project + inside, item, { ...query, per_page: 100 });
  }

  /** Every write is made here, since GitLab runs a line such as `/close` in a description or a comment. */
  write(method: "POST" | "PUT", inside: string, fields: Record<string, unknown> = {}): RestRequest {
    const entries = Object.entries(fields).map(([name, value]) => [
      name,
      name === "body" || name === "description" ? withoutCommands(String(value)) : value,
    ]);
    return { method, path: this.project + inside, body: Object.fromEntries(entries) };
  }

  /** Oldest first. */
  notes(inside: string): Promise<Note[]> {
    return this.list(`${inside}/notes`, note, { sort: "asc" });
  }

  async isSelf({ id }: User): Promise<boolean> {
    return id === (await this.self.of("", () => this.rest.get("/user", user))).id;
  }

  /** A person who is at least a Developer, in the project or in a group above it. */
  async canWrite(author: User | null): Promise<boolean> {
    return author !== null && !BOT.test(author.username) && this.isDeveloper(author);
  }

  isDeveloper({ id }: User): Promise<boolean> {
    const member = z.object({ access_level: z.number(), state: z.string() });
    return this.developers.of(`${id}`, async () => {
      const found = await this.get(path`/members/all/${id}`, member).catch(onStatus([404], undefined));
      return found?.state === "active" && found.access_level >= DEVELOPER;
    });
  }
}
