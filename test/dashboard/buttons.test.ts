import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { createProject, says, until } from "../support/project.js";
import { writeFiles } from "../support/repository.js";
import { amends, asksOnce, card, expectAccessible, inChromium, press, region, sees, tab } from "./page.js";
import { serve } from "./rig.js";

const effectOf = (page: Page, button: string) =>
  page
    .locator(".action", { has: page.getByRole("button", { name: button, exact: true }) })
    .locator("span")
    .innerText();

inChromium("a button does what it says, once", (open) => {
  test("Approve states its real effect, as status does, and its verdict links to what came of it", async () => {
    const replaces = { decisions: [{ text: "Amounts are floats.", supersedes: ["D1"] }], affects: ["T3"] };
    const project = createProject({
      tickets: { T1: {}, T2: { blockedBy: ["T1"] }, T3: { labels: ["hold"] }, T4: { blockedBy: ["T2"] } },
      script: {
        "T1 coherence": says({ status: "done", verdict: "ALIGNED", decisions: [{ text: "Amounts are cents." }] }),
        "T2 coherence": amends("Amounts are floats.", replaces),
        "T4 coherence": amends("Amounts are text.", { verdict: "MATERIAL_DRIFT" }),
      },
    });
    await project.signoff();
    await project.drive();
    const page = await open((await serve(project)).url);
    const diverges = "Records the decision D2 as signed off, in place of D1. Sends T3 back for a new spec.";
    expect(await effectOf(page, "Approve")).toBe(diverges);
    expect((await project.run("status", "E1")).stdout).toContain(diverges);
    await press(page, "Approve");
    await press(page, "Dismiss");

    await project.drive();
    await sees(page, "needs correcting");
    const effect = await effectOf(page, "Approve");
    const [, corrective] = /^Records none of its decisions. Makes the corrective ticket (\S+)\.$/.exec(effect) ?? [];
    await press(page, "Approve");
    await sees(page, "Approved.");
    const { tickets, canon } = await project.status();
    expect([tickets.at(-1).id, canon]).toEqual([
      corrective,
      [{ id: "D2", text: "Amounts are floats.", baseline: true }],
    ]);

    await tab(page, "Verdicts");
    await region(page, "Verdicts").getByRole("link", { name: corrective }).waitFor();
    await page.getByRole("link", { name: "replaced by D2" }).click();
    await page.locator("li[aria-current=true]").getByRole("link", { name: "T2" }).waitFor();
    await expectAccessible(page);
  });

  test("Unblock and Lift settle their own card alone, and a double click on Dismiss decides nothing", async () => {
    const cannot = says({ status: "blocked", summary: "I cannot." });
    const project = createProject({
      tickets: { T1: { files: ["T1*"] }, T2: { files: ["T2*"] }, T3: { files: ["T3*"] } },
      script: { "T1 implement": cannot, "T2 implement": cannot, coherence: cannot },
    });
    await project.signoff();
    await project.drive();
    for (const ticket of ["T1", "T2"]) await project.json("hold", "E1", ticket);
    const page = await open((await serve(project)).url);
    const waits = async () => (await project.status()).waitingOn.map(({ kind, ticket }) => `${ticket ?? "E1"} ${kind}`);
    const of = (heading: string, ticket: string) => card(page, heading).filter({ hasText: `Ticket ${ticket}` });
    const own = card(page, "Blocked").filter({ hasText: "the epic's own step" });

    await own.getByText("drover unblock E1 --only block").waitFor();
    await of("Blocked", "T1").getByText("Tries T1 again, with all of its attempts. It stays on hold.").waitFor();
    for (const [each, button] of [
      [own, "Unblock"],
      [of("Blocked", "T1"), "Unblock"],
      [of("On hold", "T2"), "Lift the hold"],
    ] as const) {
      await each.getByRole("button", { name: button }).click();
      await each.getByRole("button", { name: "Dismiss" }).waitFor();
    }
    expect(await waits()).toEqual(["T1 hold", "T2 blocked"]);

    const posts: string[] = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
    await own.getByRole("button", { name: "Dismiss" }).dblclick();
    // Wherever the next card has come to lie, the second click may hit its button.
    await of("On hold", "T1").getByRole("button").dispatchEvent("click", { detail: 2 });
    await own.waitFor({ state: "detached" });
    expect([await page.getByRole("article").count(), posts]).toEqual([4, []]);
  });

  test("a change request from two tabs, or again after a lost reply, makes one corrective; a note and a revert work", async () => {
    const project = createProject();
    await project.signoff();
    await project.drive();
    const pages = [await open((await serve(project)).url), await open((await serve(project.elsewhere())).url)];
    const [page] = pages;
    for (const each of pages) {
      await each.getByLabel("What should change").fill("Name the flag --out.");
      // Neither hears of the other's request, nor of its own.
      await each.route("**/api/epics/E1", (route) => route.fulfill({ status: 304 }));
    }
    await page.route("**/settlements", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await Promise.all(pages.map((each) => press(each, "Ask for a change")));
    await sees(page, "does not answer");
    await press(page, "Ask for a change");
    for (const each of pages) await sees(each, "A corrective ticket is made.");
    await page.unrouteAll();

    await page.evaluate(`location.hash = "story=revise-1"`);
    await page.getByLabel("A note for the agent").fill("Keep --output too.");
    await press(page, "Tell");
    await region(page, "Steps").getByText("Keep --output too.").waitFor();
    await page.evaluate(`location.hash = "story=T1"`);
    expect(await effectOf(page, "Revert")).toBe("Makes the ticket revert-T1, which takes T1 out again.");
    await press(page, "Revert");
    await press(page, "Yes, revert");
    await region(page, "Steer it").waitFor({ state: "detached" });
    expect((await project.status()).tickets.map(({ id }) => id)).toEqual(["T1", "revise-1", "revert-T1"]);
  });

  test("a draft outlasts a link, a reload and a new server, belongs to one question, and arrives whole", async () => {
    const again = `[ $N = 2 ] && ${says({ status: "questions", questions: ["And the currency?"] })}`;
    const project = createProject({ script: { implement: `${asksOnce("Round how?", "To what?")}\n${again}` } });
    await project.signoff();
    await project.drive();
    const first = await serve(project);
    const page = await open(first.url);
    expect(await page.locator(".why ol li").allInnerTexts()).toEqual(["Round how?", "To what?"]);
    const field = page.getByLabel("Your answer");
    await field.fill("Half to even.\nTo cents.");
    await card(page, "Answer a question").getByRole("link", { name: "T1" }).click();
    await page.goBack();
    await page.reload();
    expect(await field.inputValue()).toBe("Half to even.\nTo cents.");
    await until(() => page.evaluate("localStorage.length === 0"));
    await first.stop();
    await page.goto((await serve(project)).url);
    expect(await field.inputValue()).toBe("Half to even.\nTo cents.");

    await field.focus();
    await project.json("answer", "E1", "T1", "From the terminal.");
    await project.drive();
    const next = card(page, "Answer a question").filter({ hasText: "And the currency?" });
    expect(await next.getByLabel("Your answer").inputValue()).toBe("");
    await page.reload();
    await card(page, "A draft that was not sent").getByText("To cents.").waitFor();

    await field.fill("x".repeat(100_001));
    await press(page, "Send answer");
    await sees(page, "This has 100,001 characters, and the most is 100,000.");
    const long = `${"Euros. ".repeat(6000)}The end.`;
    await field.fill(long);
    await press(page, "Send answer");
    await sees(page, "Answered.");
    await project.drive("--once", "--seam-budget=1");
    expect(project.agent.prompt("T1 implement", 3)).toContain(long);
  });

  test("a sign-off shows a cycle before the click, and what has changed since it was last seen", async () => {
    const project = createProject({ tickets: { T1: { blockedBy: ["T2"] }, T2: { blockedBy: ["T1"] } } });
    const page = await open((await serve(project)).url);
    await sees(page, "It is on a cycle of blockers");
    expect(await card(page, "Sign the epic off").getByRole("button").count()).toBe(0);
    await page.evaluate(`location.hash = "cost"`);
    writeFiles(project.directory, { "epics/E1/T1.md": "# First\n", "epics/E1/T3.md": "# Third\n" });
    await sees(page, "3 not started");
    await tab(page, "Overview");
    await sees(page, "Changed since you last looked: T1 (edited), T3 (new).");
    await expectAccessible(page);
    await press(page, "Sign off");
    await sees(page, "Signed off.");
  });
});
