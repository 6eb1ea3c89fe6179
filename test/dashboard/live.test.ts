import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createProject, epicFiles, until } from "../support/project.js";
import { scratch, writeFiles } from "../support/repository.js";
import { card, expectAccessible, focused, inChromium, node, PHONE, press, region, sees, tab } from "./page.js";
import { serve } from "./rig.js";

inChromium("what is happening", (open) => {
  test("every running step is listed, a remote worker's too, with leases on SQLite; a dead driver is not driving", async () => {
    const models = { frontier: "model-f", capable: "model-c", standard: "model-s", fast: "model-q" };
    const project = createProject({
      tickets: { T1: {}, T2: {}, T3: { blockedBy: ["T2"] }, T4: { blockedBy: ["T3"] } },
      script: {
        "T1 implement": "stop_at first",
        "T2 implement": "stop_at far",
        coherence: "echo Comparing.; stop_at near",
      },
    });
    const leases = `sqlite:${join(scratch(), "leases.db")}`;
    const config = { lanes: 2, overlap: "allow", pollEvery: "1s", leases, models };
    project.configure(config);
    project.push("main", { "drover.yaml": readFileSync(join(project.directory, "drover.yaml"), "utf8") });
    await project.signoff();
    const page = await open((await serve(project)).url);
    const driver = project.run("drive", "--no-deliver");
    const workers = ["one", "two"].map((name) => project.elsewhere(name).run("work"));
    onTestFinished(async () => {
      for (const name of ["first", "near", "far"]) project.agent.release(name);
      for (const each of [driver, ...workers]) each.kill();
      await Promise.all([driver, ...workers]);
    });

    await project.agent.reached("far");
    project.agent.release("first");
    const running = (text: string) => region(page, "Running now").getByRole("listitem").filter({ hasText: text });
    await running("coherence review").getByText("Comparing.").waitFor();
    await running("Ticket T2").getByText("This machine has no output").waitFor();
    expect(await running("Ticket T2").locator(".facts").innerText()).toMatch(/^\w+s · model-s · on \S+$/);
    const elapsed = running("coherence review").locator(".elapsed");
    const before = await elapsed.innerText();
    await until(async () => (await elapsed.innerText()) !== before);
    expect(await node(page, "T4", "queued").locator("small").innerText()).toBe("waits for T2");
    await sees(page, "Driving");
    await sees(page, "Nothing waits on you.");
    await expectAccessible(page);
    await tab(page, "Leases");
    await page.getByRole("cell", { name: /^ticket:.*\/E1\/T2$/ }).waitFor();
    await expectAccessible(page);

    await tab(page, "Overview");
    driver.kill("SIGKILL");
    await page.locator(".headline").getByText("No driver is live").waitFor();
    await running("coherence review").waitFor({ state: "detached" });
    expect(await running("Ticket T2").count()).toBe(1);
    project.agent.release("far");
    await page.getByRole("list", { name: "The merge queue" }).getByText("T2").waitFor();
  });

  test("a hung remote or server shows wherever the page is scrolled, and a store's outage is not its absence", async () => {
    const project = createProject({ config: { leases: `sqlite:${join(scratch(), "leases.db")}` } });
    await project.signoff();
    const [hangs, waits] = [await serve(project), await serve(project)];
    const pages = [await open(hangs.url, PHONE), await open(waits.url, PHONE)];
    await tab(pages[0], "Leases");
    await sees(pages[0], "The first drive makes it.");
    await pages[1].setViewportSize({ width: 360, height: 300 });
    await pages[1].evaluate("scrollTo(0, 9999)");

    // Git waits for good when it opens a pipe that nobody writes to.
    const pipe = join(project.remote, "packed-refs");
    execFileSync("mkfifo", [pipe]);
    hangs.signal("SIGSTOP");
    try {
      for (const page of pages) await sees(page, "This page is out of date.");
      expect(await pages[1].evaluate("scrollY")).toBeGreaterThan(0);
      expect((await pages[1].getByRole("alert").boundingBox()).y).toBe(0);
      await expectAccessible(pages[1]);
    } finally {
      hangs.signal("SIGCONT");
      renameSync(pipe, `${pipe}.gone`);
      closeSync(openSync(`${pipe}.gone`, constants.O_RDWR));
      rmSync(`${pipe}.gone`);
    }
    await pages[1].getByRole("alert").waitFor({ state: "detached" });

    project.configure({ leases: `git+${join(project.root, "unplugged.git")}` });
    await pages[0].goto(`${(await serve(project)).url}#leases`);
    await sees(pages[0], "This page goes on trying.");
    expect(await pages[0].getByText("The first drive makes").count()).toBe(0);
  });

  test("300 tickets are drawn whole and can be found, and the page keeps its place, on a phone too", async () => {
    const ids = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => `T${from + at}`);
    const fields = (n: number) => {
      if (n <= 30) return n < 30 ? { status: "done" } : {};
      return { blockedBy: n === 31 ? ids(1, 30) : [`T${Math.max(31, n - 12)}`] };
    };
    const project = createProject({
      tickets: Object.fromEntries(ids(1, 300).map((id, at) => [id, fields(at + 1)])),
      files: epicFiles("E2", { U1: { labels: ["hold"] }, U2: { labels: ["hold"] } }),
    });
    for (const epic of ["E1", "E2"]) await project.signoff(epic);
    const { url } = await serve(project, "E1");
    const page = await open(url);
    expect([await page.locator(".node").count(), await page.title()]).toEqual([300, "(2) E1 · Drover"]);
    const frame = page.locator(".graph");
    const { x, y } = await frame.boundingBox();
    await page.mouse.move(x + 500, y + 60);
    await page.mouse.down();
    await page.mouse.move(x + 100, y + 60, { steps: 4 });
    await page.mouse.up();
    expect([await frame.evaluate((box) => box.scrollLeft), new URL(page.url()).hash]).toEqual([400, ""]);
    await press(page, "Fit to the frame");
    expect(await frame.evaluate((box) => box.scrollWidth - box.clientWidth)).toBeLessThanOrEqual(1);

    await tab(page, "Tickets");
    await page.getByLabel("Find a ticket").fill("waits for t30");
    await sees(page, "270 tickets");
    for (const left of ["100 more of 170", "70 more of 70"])
      await page.getByRole("button", { name: left }).press("Enter");
    await sees(page, "All are shown");
    expect(await focused(page)).toBe("BUTTON");
    const link = page.getByRole("link", { name: "T250" });
    await link.scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate("new Promise((done) => requestAnimationFrame(() => done(scrollY)))");
    await link.click();
    await region(page, "Comes after").waitFor();
    for (const again of [() => page.goBack(), () => page.reload()]) {
      await again();
      expect(await page.getByLabel("Find a ticket").inputValue()).toBe("waits for t30");
      await until(async () => (await page.evaluate("scrollY")) === scrolled);
    }

    const phone = await open(`${url}#story=T31`, PHONE);
    expect(await region(phone, "Comes after").getByRole("link").first().innerText()).toBe("T30");
    await region(phone, "Steer it").waitFor();
    await expectAccessible(phone);
    for (const view of ["Timeline", "Verdicts", "Cost", "Leases", "Overview", "Tickets"]) {
      await tab(phone, view);
      expect(await phone.evaluate("document.documentElement.scrollWidth")).toBe(360);
      const sizes = await phone
        .locator("header a, button, summary, .id")
        .evaluateAll((all) => all.flatMap((each) => [each.offsetWidth, each.offsetHeight]));
      expect(Math.min(...sizes), view).toBeGreaterThanOrEqual(44);
    }

    writeFiles(project.directory, epicFiles("E3", { V1: {} }));
    await phone.getByRole("link", { name: "E3", exact: true }).click();
    await card(phone, "Sign the epic off").waitFor();
    const fillOf = (selector: string) =>
      phone
        .locator(selector)
        .first()
        .evaluate((link) => getComputedStyle(link).backgroundColor);
    expect(await fillOf(".brand [aria-current=true]")).not.toBe(await fillOf(".brand [aria-current=false]"));
    await phone.locator("summary", { hasText: "The intent" }).click();
    await region(phone, "The intent").waitFor({ state: "detached" });
    await phone.reload();
    await card(phone, "Sign the epic off").waitFor();
    expect(await region(phone, "The intent").count()).toBe(0);
  });
});
