import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";
import { amends, card, expectAccessible, inChromium, press, region, sees, tab } from "./page.js";
import { serve } from "./rig.js";

const SPEC =
  "# Sums\n\n- **Exact** to the cent\n- [docs](https://example.com/a) and [bad](javascript:alert(1))\n\n![x](https://example.com/x.png)";
const TAP =
  'test ! -e BROKEN || { seq -f "ok %g" 80; echo "not ok 81 - rounds half up"; seq -f "ok %g" 82 160; exit 1; }';

inChromium("the evidence", (open) => {
  test("a ticket's spec, plan, diff, guard notes, failures and cost are there, and every view is accessible", async () => {
    const usage = { inputTokens: 1234, outputTokens: 333, usd: 0.004 };
    const project = createProject({
      tickets: {
        T1: { process: "full", files: ["src/**"], priority: 2 },
        T2: { priority: 1, files: ["BROKEN", "T2*"] },
      },
      config: { verify: TAP, retryCeiling: 2 },
      script: {
        "T1 spec": `cat >"$DROVER_ARTIFACT" <<'END'\n${SPEC}\nEND\n${says({ status: "done" })}`,
        "T1 implement": `mkdir src; echo x >stray.txt; seq 9000 >package-lock.json; seq 500 >src/a.js; echo 'export const sum = "cents";' >src/sum.js; ${says({ status: "done", usage })}`,
        "T2 implement": "touch BROKEN",
        "T2 fix": "echo $N >BROKEN",
        coherence: amends("`sum.js` keeps *floats*."),
      },
    });
    await project.signoff();
    await project.drive();
    const page = await open((await serve(project)).url);

    const failure = region(page, "The failure");
    await failure.scrollIntoViewIfNeeded();
    const [box, line] = [await failure.boundingBox(), await failure.getByText("not ok 81").last().boundingBox()];
    expect(line.y - box.y).toSatisfy((gap) => gap >= 0 && gap < 60);
    const ruling = card(page, "Rule on a merge");
    const files = await ruling.locator(".files summary code").allInnerTexts();
    expect([files[0], files.at(-1)]).toEqual(["src/sum.js", "package-lock.json"]);
    expect(await ruling.locator(".files details:last-of-type").getAttribute("open")).toBeNull();
    expect(await ruling.locator(".added .hljs-keyword").allInnerTexts()).toEqual(["export", "const"]);
    await ruling.locator("summary", { hasText: "src/a.js" }).click();
    await expectAccessible(page);
    await press(page, "Fill the window");
    expect(await page.getByRole("dialog").boundingBox()).toMatchObject(page.viewportSize());
    await page.getByRole("dialog").getByText("package-lock.json").click();
    await page.getByRole("dialog").getByText("The rest of this file's change is cut.").waitFor();
    await page.getByRole("dialog").getByText("package-lock.json").click();
    await press(page, "Close");

    await ruling.getByRole("link", { name: "T1" }).click();
    await region(page, "Guards").getByText("stray.txt").waitFor();
    await region(page, "The diff").locator("summary", { hasText: "src/a.js" }).click();
    for (const name of ["The spec", "The plan"]) await page.locator("summary", { hasText: name }).click();
    await region(page, "The plan").getByText("The plan of T1").waitFor();
    const spec = region(page, "The spec");
    expect(await spec.locator("li b").innerText()).toBe("Exact");
    expect(await spec.locator("a, img").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
      "https://example.com/a",
      "https://example.com/x.png",
    ]);
    await expectAccessible(page);

    await project.json("unblock", "E1", "T2");
    await tab(page, "Tickets");
    await page
      .getByRole("row", { name: /T2.*verifying|T2.*implementing/ })
      .getByRole("cell", { name: "2", exact: true })
      .waitFor();
    await page.getByRole("row", { name: "T1" }).getByText("$0.004").waitFor();
    await expectAccessible(page);
    await tab(page, "Cost");
    await sees(page, "1.6K");
    await page.getByLabel("Exact figures").check();
    await sees(page, "1,567 tokens");
    await expectAccessible(page);
    await tab(page, "Timeline");
    await page.locator('.track a[title^="T1: implementation, passed"][title$="$0.004"]').waitFor({ state: "attached" });
    expect(await page.locator(".lane b").allInnerTexts()).toEqual(["Epic", "Lane 1"]);
    await page.getByRole("row", { name: "verify (2 failed)" }).waitFor();
    await expectAccessible(page);
  });
});
