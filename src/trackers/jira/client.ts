import { z } from "zod";
import type { Clock } from "../../clock.js";
import { CredentialsError } from "../../errors.js";
import { keyIn } from "../../hosting/key.js";
import { Memo } from "../../hosting/memo.js";
import { RestClient } from "../../hosting/rest-client.js";
import { Outage } from "../../hosting/retry.js";

const HINT = "Set JIRA_EMAIL to the account's e-mail address, and JIRA_API_TOKEN to an API token of that account.";
export const ISSUES_PER_REQUEST = 100;

export const account = z.object({
  accountId: z.string(),
  accountType: z.string().optional(),
  displayName: z.string().optional(),
  emailAddress: z.string().optional(),
});
export type Account = z.infer<typeof account>;

const found = z.object({
  issues: z.array(z.object({ id: z.string(), key: z.string() })),
  nextPageToken: z.string().nullish(),
});

/** Why a request was refused: in general, and for each field. */
const reasons = z
  .object({ errorMessages: z.array(z.string()).default([]), errors: z.record(z.string(), z.string()).default({}) })
  .transform(({ errorMessages, errors }) =>
    [...errorMessages, ...Object.entries(errors).map((each) => each.join(": "))].join(" "),
  );

/** One site's API. */
export class JiraClient {
  /** Where people find it, with no slash at its end. */
  readonly site: string;
  readonly rest: RestClient;
  private readonly self: Memo<Account>;
  private readonly members: Memo<boolean>;

  constructor(
    url: string,
    private readonly project: string,
    clock: Clock,
  ) {
    // People copy the address of a board or an issue.
    this.site = url.replace(/(?<=\.atlassian\.net)\/.*$|\/(?:rest|browse)\/.*$|\/+$/, "");
    this.self = new Memo(clock);
    this.members = new Memo(clock);
    this.rest = new RestClient(
      {
        kind: "jira",
        root: `${this.site}/rest/api/3`,
        secret: "JIRA_API_TOKEN",
        hint: HINT,
        async authorization(): Promise<string> {
          const pair = `${await keyIn("JIRA_EMAIL", HINT)}:${await keyIn("JIRA_API_TOKEN", HINT)}`;
          return `Basic ${Buffer.from(pair).toString("base64")}`;
        },
        reason: (data) => reasons.safeParse(data).data,
        // With a bad token Jira goes on as for a visitor, to whom an issue is not found.
        failure: ({ status, headers }) =>
          status === 401 || /FAILED|DENIED/.test(headers.get("x-seraph-loginreason") ?? "")
            ? new CredentialsError("Jira refused JIRA_EMAIL with JIRA_API_TOKEN.", HINT)
            : undefined,
      },
      clock,
    );
  }

  me(): Promise<Account> {
    return this.self.of("", () => this.rest.get("/myself", account));
  }

  /** A search gives a visitor an empty list and no error, so an answer that lacks something is checked with this. */
  async checkSignedIn(): Promise<void> {
    await this.rest.get("/myself", account);
  }

  /**
   * Drover's own account, or a person who can be given the project's issues. A customer of a help desk and an app cannot
   * steer. Only an administrator may ask Jira of anyone else's permissions.
   */
  async maySteer(who: Account | null | undefined): Promise<boolean> {
    if (!who) return false;
    const { accountId, accountType } = who;
    if (accountId === (await this.me()).accountId) return true;
    if (accountType !== "atlassian") return false;
    return this.members.of(accountId, async () => {
      const query = { project: this.project, accountId };
      const assignable = await this.rest.get("/user/assignable/search", account.array(), query);
      return assignable.some((each) => each.accountId === accountId);
    });
  }

  /** The search runs behind writes, so it only says where to look. A page may be short though more follow. */
  search(jql: string, most = Infinity): Promise<{ id: string; key: string }[]> {
    let count = 0;
    return this.rest.pages(async (nextPageToken?: string) => {
      const body = { jql, fields: ["key"], maxResults: Math.min(most, 1000), nextPageToken };
      const page = await this.rest.send({ method: "POST", path: "/search/jql", body }, found);
      count += page.issues.length;
      return { items: page.issues, next: count < most ? (page.nextPageToken ?? undefined) : undefined };
    });
  }

  /** Issues as they are now, oldest first. One that does not exist is left out. */
  async issues<T>(idsOrKeys: string[], fields: string[], issue: z.ZodType<T>): Promise<T[]> {
    const reply = z.object({ issues: z.array(issue), issueErrors: z.array(z.unknown()).optional() });
    const all: T[] = [];
    for (let start = 0; start < idsOrKeys.length; start += ISSUES_PER_REQUEST) {
      const body = { issueIdsOrKeys: idsOrKeys.slice(start, start + ISSUES_PER_REQUEST), fields };
      const read = async (): Promise<T[]> => {
        const { issues, issueErrors } = await this.rest.once({ method: "POST", path: "/issue/bulkfetch", body }, reply);
        if (issueErrors?.length) throw new Outage("Jira", "it could not give some of the issues");
        return issues;
      };
      all.push(...(await this.rest.retry(read)));
    }
    return all;
  }
}

/** As one value in a query, whatever is in it. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replace(/\s/g, " ")}"`;
}
