import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";
import { amends, asksOnce, card, focused, inChromium, node, press, sees, tab } from "./page.js";
import { serve } from "./rig.js";

const MARKUP = `</script><img src=x onerror="document.title='run'"><!-- $& <b id="made">`;

inChromium("the dashboard", (open) => {
  test("a person signs off, watches, answers by keyboard and rules, and is left with the merge", async () => {
    const usage = { inputTokens: 1000, outputTokens: 500, usd: 1.25 };
    const project = createProject({
      tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
      script: {
        "T1 implement": `[ $N = 1 ] && stop_at first && echo later && stop_at second\n${asksOnce("Round how?")}`,
        "T1 coherence": amends("Amounts are floats."),
        "T2 review": says({ status: "done", usage }),
      },
    });
    const page = await open((await serve(project)).url);
    await sees(page, "One text file for each ticket.");
    await press(page, "Sign off");
    await sees(page, "Signed off.");

    const driving = project.drive();
    await node(page, "T1", "delivering").click();
    await page.locator(".timeline summary", { hasText: "implement" }).click();
    await sees(page, "A scripted stand-in, not a model: T1 implement");
    project.agent.release("first");
    await sees(page, "later");
    await tab(page, "Leases");
    await page.getByRole("cell", { name: /^ticket:.*\/E1\/T1$/ }).waitFor();
    project.agent.release("second");
    await driving;

    await tab(page, "Overview");
    await card(page, "Answer a question").getByText("Round how?").waitFor();
    await card(page, "Answer a question").getByRole("link", { name: "T1" }).focus();
    await page.keyboard.press("Tab");
    await page.keyboard.type("Half to even.");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await sees(page, "Answered.");
    expect(await focused(page)).toBe("BUTTON");
    await project.drive();
    expect(project.agent.prompt("T1 implement", 2)).toContain("Half to even.");

    const ruling = card(page, "Rule on a merge");
    await ruling.getByText("changes what you signed off").waitFor();
    expect(await ruling.locator(".added").innerText()).toContain("+T1 implement 2");
    await press(page, "Approve");
    await sees(page, "Approved.");
    expect((await project.status()).register).toMatchObject([{ ticket: "T1", ruling: "approve" }]);
    await project.drive();

    await node(page, "T2", "merged").waitFor();
    await card(page, "Merge the epic").getByText("--no-ff").waitFor();
    expect(await card(page, "Merge the epic").getByRole("button").allInnerTexts()).toEqual(["Ask for a change"]);
    await tab(page, "Verdicts");
    await page.getByRole("region", { name: "Decisions" }).getByText("Amounts are floats.").waitFor();
    await tab(page, "Cost");
    const dearest = page.getByRole("region", { name: "By ticket" }).getByRole("row").nth(1).getByRole("cell");
    await dearest.first().waitFor();
    expect(await dearest.allInnerTexts()).toEqual(["T2 Ticket T2", "", "", "$1.25", "$0.00", "", "$1.25"]);

    await tab(page, "Overview");
    await page.getByLabel("What should change").fill("Name the flag --out.");
    await page.keyboard.press("Control+Enter");
    await sees(page, "A corrective ticket is made.");
    await page.locator(".node[data-phase=queued]").click();
    await page.getByRole("region", { name: "Description" }).getByText("Name the flag --out.").waitFor();
  });

  test("live updates leave a draft, its caret and the focus alone, even when the question goes", async () => {
    const project = createProject({
      tickets: { T1: {}, T2: { labels: ["needs-human-spec"] }, T3: { labels: ["hold"] } },
    });
    await project.signoff();
    const { url, stop } = await serve(project);
    const page = await open(url);
    const field = page.getByLabel("Your answer");
    await field.fill("Half even");
    await tab(page, "Cost");
    await tab(page, "Overview");
    await field.press("End");
    for (const _ of "even") await page.keyboard.press("ArrowLeft");

    await project.json("hold", "E1", "T1");
    await project.json("unblock", "E1", "T3");
    await project.json("pause", "E1");
    await card(page, "Paused").waitFor();
    await page.keyboard.type("to ");
    expect(await field.inputValue()).toBe("Half to even");

    await project.json("answer", "E1", "T2", "From the terminal.");
    await sees(page, "This no longer waits on you.");
    expect([await field.inputValue(), await focused(page)]).toEqual(["Half to even", "TEXTAREA"]);

    const oldest = page.locator(".latest a").last();
    await oldest.focus();
    for (const _ of Array(3)) for (const order of ["resume", "pause"]) await project.json(order, "E1");
    await project.json("hold", "E1", "T3");
    await page.mouse.move(0, 0);
    await card(page, "On hold").nth(1).waitFor();
    expect(await focused(page)).toBe("A");
    await project.json("unblock", "E1", "T3");
    await card(page, "On hold").nth(1).waitFor({ state: "detached" });

    await press(page, "Lift the hold");
    await press(page, "Resume");
    await sees(page, "Nothing waits on you.");
    expect((await project.status()).waitingOn).toEqual([]);
    await stop();
    await sees(page, "This page is out of date.");
    expect(await field.inputValue()).toBe("Half to even");
  });

  test("HTML from tickets and agents stays text, on the page and in the export", async () => {
    const project = createProject({
      tickets: { T1: { title: MARKUP }, T2: {}, T3: {} },
      files: {
        "markup.txt": MARKUP,
        "epics/E1/epic.md": `---\nmode: sprint\ntitle: ${JSON.stringify(MARKUP)}\n---\n${MARKUP}\n`,
        "epics/E1/T3.md": `# Last\n\n${MARKUP}\n`,
      },
      script: {
        "T1 implement": `cat markup.txt\n${asksOnce(MARKUP)}`,
        "T2 implement": says({ status: "blocked", summary: MARKUP }),
        "T3 implement": "cp markup.txt copy.txt",
        coherence: amends(MARKUP),
      },
    });
    await project.signoff();
    await project.drive();
    const { url } = await serve(project);
    const file = join(project.root, "report.html");
    await project.json("dashboard", "--export", file);
    expect(readFileSync(file, "utf8")).not.toContain(new URL(url).searchParams.get("token"));
    expect(readFileSync(file, "utf8")).not.toContain(project.root);

    const live = await open(url);
    const exported = await open(pathToFileURL(file).href);
    const places = {
      overview: ["h1", "[data-kind=questions] .why", "[data-kind=blocked] .why", ".added", ".node", ".latest"],
      tickets: ["tbody"],
      register: ["[aria-label=Verdicts]"],
      cost: ["tbody"],
      "story=T1": ["h2", ".timeline"],
      "story=T3": ["[aria-label=Description]"],
    };
    for (const page of [live, exported]) {
      for (const [view, selectors] of Object.entries(places)) {
        await page.evaluate(`location.hash = "${view}"`);
        for (const selector of selectors) await page.locator(selector, { hasText: MARKUP }).first().waitFor();
        expect(await page.locator("img, #made").count()).toBe(0);
      }
    }
    expect(await exported.locator("textarea, .action").count()).toBe(0);
    await live.evaluate(`location.hash = "story=T1"`);
    await live.locator(".timeline summary", { hasText: "implement" }).click();
    await live.locator("pre", { hasText: MARKUP }).filter({ visible: true }).waitFor();
    expect(await live.locator("img, #made").count()).toBe(0);

    await tab(live, "Overview");
    await press(live, "Unblock");
    await sees(live, "Unblocked.");
    await press(live, "Redirect");
    await sees(live, "Fill in");
    await live.getByLabel("Scope").fill("keep the old name");
    await press(live, "Approve");
    await sees(live, "Only Redirect sends");
    await press(live, "Redirect");
    await sees(live, "Redirected.");
    const { register, waitingOn } = await project.status();
    expect(register).toMatchObject([{ ruling: "redirect:keep the old name" }]);
    expect(waitingOn).toMatchObject([{ kind: "questions" }]);
  });
});
