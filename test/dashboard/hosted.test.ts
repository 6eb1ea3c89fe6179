import { expect, test } from "vitest";
import { teamOn } from "../support/hosting/team.js";
import { serve } from "./rig.js";

test("over the stand-ins for Linear and GitHub, each card settles its wait, and the tracker shows it", async () => {
  const team = await teamOn("Linear", { pullRequests: true, approval: "required" });
  const { tracker, github, epic } = team;
  const cart = team.addTicket({ title: "Cart" });
  const pay = team.addTicket({ title: "Pay", blockedBy: [cart], labels: ["hold"] });
  team.script({
    [`implement ${cart}`]: [{ status: "questions", questions: ["Which currency?"] }],
    [`coherence ${cart}`]: [
      { verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_AMENDMENT"], decisions: [{ text: "Prices are in cents." }] },
    ],
  });
  const { origin, searchParams } = new URL((await serve({ run: (...args) => team.start(args) })).url);
  const call = (path: string, body?: object) =>
    fetch(`${origin}/api/epics/${epic}${path}`, {
      headers: { authorization: `Bearer ${searchParams.get("token")}` },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  const report = async () => (await call("")).json();
  async function card(kind: string) {
    const find = async () => (await report()).cards.find((each) => each.kind === kind);
    await expect.poll(find, { timeout: 60_000, interval: 100 }).toBeDefined();
    return find();
  }
  const settle = async ({ digest }: { digest: string }, action: string, text = "") =>
    (await call("/settlements", { digest, action, text })).status;

  // A ticket that is edited in the tracker after the page has shown it is not signed off unseen.
  const stale = await card("signoff");
  tracker.edit(cart, { description: "Holds items." });
  expect(await settle(stale, "signoff")).toBe(409);
  expect(await settle(await card("signoff"), "signoff")).toBe(204);
  expect(tracker.issue(epic).labels).toContain("epic-signed-off");

  await team.drive();
  expect(await settle(await card("questions"), "answer", "Use euros.")).toBe(204);
  expect(await settle(await card("hold"), "lift")).toBe(204);
  expect([tracker.issue(cart).labels, tracker.issue(pay).labels]).toEqual([["ready-to-implement"], []]);
  tracker.edit(pay, { state: "Canceled" });

  await team.drive();
  expect(team.prompts("implement", cart)[1]).toContain("Use euros.");
  const command = expect.stringMatching(/^gh pr review http\S+\/pull\/1 --approve$/);
  expect(await card("review")).toMatchObject({ ticket: cart, actions: [], command });
  github.review(1, "APPROVED");

  await team.drive();
  expect(await settle(await card("ruling"), "approve")).toBe(204);
  expect(tracker.issue(epic).description).toContain("Prices are in cents.");

  await team.drive();
  const last = await card("epic-merge");
  expect(last).toMatchObject({ command: expect.stringMatching(/^gh pr merge /), actions: ["revise"] });
  github.merge(2, "squash");
  await expect.poll(report, { timeout: 60_000, interval: 100 }).toMatchObject({ state: "merged", cards: [] });
}, 600_000);
