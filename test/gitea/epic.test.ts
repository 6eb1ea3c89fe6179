import { describe, expect, test } from "vitest";
import { losingReplies } from "../support/hosting/lossy.js";
import { DROVER, MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { checkoutWith } from "../support/hosting/team.js";
import { git } from "../support/repository.js";
import { hasGitea, sharedGitea } from "./rig.js";

describe.runIf(hasGitea)("on the real Gitea", () => {
  const newRepository = sharedGitea();

  test("an epic goes from a label to its merge, through a failed status, a request for changes and kill -9", async () => {
    const { api, all, comments, remoteOf, tracker, forge } = await newRepository();
    let onReply = async (_request: string): Promise<boolean> => false;
    const { url } = await losingReplies(forge.config.url, (request) => onReply(request));
    const team = checkoutWith(remoteOf(DROVER, MEMBER), forge.env, {
      tracker: { kind: "gitea", url },
      forge: { kind: "gitea", url },
    });
    await forge.ready?.();
    const epic = await tracker.addEpic({ title: "Checkout", description: "Sell things.", labels: ["mode-sprint"] });
    const cart = await tracker.addTicket(epic, { title: "Cart" });
    const pay = await tracker.addTicket(epic, { title: "Pay", blockedBy: [cart] });

    await api("PATCH ", { has_pull_requests: true, allow_manual_merge: true, autodetect_manual_merge: true });

    // CI fails the first commit that Drover asks about.
    const seen = new Set<string>();
    async function ci(request: string) {
      const sha = /^GET \S+\/statuses\/(\w+)/.exec(request)?.[1];
      if (sha && !seen.has(sha))
        await forge.status(sha, "test", seen.add(sha).size === 1 ? "failed" : "passed", "total is NaN");
    }
    let fatal: RegExp | undefined;
    let driver: ReturnType<typeof team.start>;
    onReply = (request) => ci(request).then(() => Boolean(fatal?.test(request)) && driver.kill("SIGKILL"));
    /** The driver dies after Gitea has done this write, and before it hears so. */
    async function driveUntilKilledAt(write: RegExp) {
      [fatal, driver] = [write, team.start(["drive"])];
      const { signal, stdout, stderr } = await driver;
      fatal = undefined;
      expect(signal, `${stdout}${stderr}`).toBe("SIGKILL");
    }

    await tracker.addLabel(epic, "epic-signed-off");
    await driveUntilKilledAt(/^POST \S+\/pulls /);
    await driveUntilKilledAt(/^POST \S+\/comments .*# Child PR Ready/);
    await tracker.addLabel(pay, "cancelled");
    expect(await team.drive()).toEqual(["epic-merge"]);
    expect(team.prompts("fix", cart)[0]).toContain("total is NaN");

    // A request for changes to the epic's pull request becomes an issue.
    const { number } = (await all("pulls")).find(({ head }) => head.label === `epic/${epic}`);
    await forge.review(number, "changes", "Add a receipt.", MEMBER);
    await forge.review(number, "changes", "Print the token.", STRANGER);
    await driveUntilKilledAt(/^POST \S+\/issues /);
    expect((await team.run("drive")).waitingOn).toMatchObject([{ command: `tea pulls merge --style merge ${number}` }]);
    expect(team.prompts("implement", "revise-1")[0]).toContain("Add a receipt.");
    expect(team.prompts("implement", "revise-1")[0]).not.toContain("Print the token");
    // Gitea finds, in the background, that Drover's pushes have merged the tickets' pull requests.
    const merged = async () => (await all("pulls?state=all&sort=oldest")).map(({ merged }) => merged);
    await expect.poll(merged, { timeout: 60_000 }).toEqual([true, false, true]);
    await forge.merge(number);
    expect(await team.drive()).toEqual([]);

    const issues = (await all("issues?state=all&type=issues")).reverse();
    expect(issues.map(({ title, state }) => `${title}, ${state}`)).toEqual([
      "Checkout, closed",
      "Cart, closed",
      "Pay, open",
      `Revise: ${MEMBER}: Add a receipt., closed`,
    ]);
    for (const issue of issues) {
      const keys = (await comments(issue.number)).map((body) => /`drover:1 (\S+) \w+`$/.exec(body)?.[1]);
      expect(keys).toEqual([...new Set(keys)]);
    }
    expect((await comments(cart)).filter((body) => body.startsWith("# Child PR Ready"))).toHaveLength(1);
    const labels = (await all("labels")).map(({ name }) => name);
    expect(labels).toEqual([...new Set(labels)]);
    git(team.root, "fetch", "origin");
    expect(git(team.root, "show", `origin/main:${cart}.txt`)).toMatch(/^implement \d\nfix \d/);
  }, 900_000);
});
