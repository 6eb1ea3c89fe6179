import { describe, expect, test } from "vitest";
import { openForge } from "../../src/forges/open.js";
import { openHostedTracker } from "../../src/trackers/open.js";
import { forgeConformance } from "../forges/suite.js";
import { losingReplies } from "../support/hosting/lossy.js";
import { useEnv } from "../support/hosting/services.js";
import { DROVER, MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { checkoutWith } from "../support/hosting/team.js";
import { hostedTrackerConformance } from "../trackers/suite.js";
import { hasGitea, sharedGitea } from "./rig.js";

describe.runIf(hasGitea)("the real Gitea", () => {
  const newRepository = sharedGitea(3);
  describe("as a forge", () => forgeConformance(async () => (await newRepository()).forge));
  describe("as a tracker", () => hostedTrackerConformance(async () => (await newRepository()).tracker));

  test("an epic is a labelled issue with a milestone of its own, and an idle look reads no issue again", async () => {
    const { api, tracker: rig } = await newRepository();
    useEnv(rig.env);
    const requests: string[] = [];
    const { url } = await losingReplies(rig.config.url, async (request) => requests.push(request) === 0);
    const tracker = await openHostedTracker({ ...rig.config, url }, "");
    const epic = await rig.addEpic({});
    const [ticket, blocker] = [await rig.addTicket(epic, {}), await rig.addTicket(epic, {})];
    await rig.comment(ticket, "Hello", STRANGER);
    // Its name is the id of the epic's milestone, and Gitea's filter tries names first.
    await api("POST milestones", { title: `${(await api(`GET issues/${epic}`)).milestone.id}` });
    expect((await tracker.read(epic)).tickets).toMatchObject([{ id: ticket }, { id: blocker }]);
    await expect(tracker.read(ticket)).rejects.toThrow("is not an epic");

    const idleLook = async () => {
      requests.length = 0;
      await tracker.look(epic);
      return requests.filter((request) => /comments|dependencies/.test(request));
    };
    await expect.poll(idleLook, { timeout: 60_000, interval: 500 }).toEqual([]);
    await rig.edit(epic, ticket, { blockedBy: [blocker] });
    expect((await tracker.read(epic)).tickets[0].blockedBy).toEqual([blocker]);
    await expect.poll(idleLook, { timeout: 60_000, interval: 500 }).toEqual([]);
    const [owner, repo] = rig.config.repo.split("/");
    await api(`DELETE issues/${ticket}/dependencies`, { owner, repo, index: Number(blocker) });
    expect((await tracker.read(epic)).tickets[0].blockedBy).toEqual([]);

    await rig.addTicket(epic, { labels: ["epic"] });
    await expect(tracker.read(epic)).rejects.toThrow("has two epics");
  });

  test("doctor reads the token's rights and the branch rules, at the server that the remote names", async () => {
    const { api, remoteOf, forge: rig } = await newRepository();
    const team = checkoutWith(remoteOf(DROVER, MEMBER), rig.env, { tracker: "gitea", forge: "gitea" });
    await rig.ready?.();
    async function doctor() {
      const skipped = "push,signing,leases,contents,sandbox,verify,hooks,models,notify".split(",");
      const { stdout } = await team.start(["doctor", "--json", ...skipped.flatMap((name) => ["--skip", name])]);
      return Object.fromEntries(
        JSON.parse(stdout).checks.map(({ name, state, detail }) => [name, `${state} ${detail}`]),
      );
    }
    expect(await doctor()).toMatchObject({
      tracker: expect.stringMatching(/^passed/),
      forge: expect.stringMatching(/^passed/),
      protection: expect.stringMatching(/^warning main is not protected.*will stay open/),
    });

    const required = { enable_status_check: true, status_check_contexts: ["CI / * (pull_request)", "scan"] };
    await api("POST branch_protections", { rule_name: "main", ...required });
    await api("POST branch_protections", { rule_name: "ticket/**" });
    expect((await doctor()).protection).toMatch(/^failed .* to ticket\/E1\/T1 \(ticket\/\*\*: no pushes\)\.$/);
    useEnv(rig.env);
    const forge = await openForge(rig.config, "");
    expect(await forge?.missingChecks?.("main", ["CI / a/b (pull_request)"])).toEqual(["scan"]);

    // With less than an administrator's rights, a request for changes must not pass for an outsider's.
    await api("POST branches", { new_branch_name: "work" });
    const { number } = await api("POST pulls", { head: "work", base: "main", title: "Work" }, DROVER);
    await rig.review(number, "changes", "No", STRANGER);
    await api(`PUT collaborators/${DROVER}`, { permission: "write" });
    await expect(forge?.pullRequest(number)).rejects.toMatchObject({ hint: expect.stringContaining("administrator") });
    await expect(forge?.protection("main", [])).rejects.toThrow("cannot ask who may write");
  }, 300_000);
});
