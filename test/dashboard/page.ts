import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { needs } from "../support/needs.js";
import { says } from "../support/project.js";
import { CHROMIUM, launch, visit } from "./rig.js";

/** A group of tests that share one browser. */
export function inChromium(
  name: string,
  tests: (open: (url: string, options?: BrowserContextOptions) => Promise<Page>) => void,
) {
  describe.runIf(needs("Chromium", CHROMIUM, "Put chromium on the PATH."))(`${name}, in Chromium`, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await launch();
    });
    afterAll(() => browser.close());
    tests((url, options) => visit(browser, url, options));
  });
}

export const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true } as const;

export const asksOnce = (...questions: string[]) => `[ $N = 1 ] && ${says({ status: "questions", questions })}`;
export const amends = (summary: string, more = {}) =>
  says({
    status: "done",
    summary,
    verdict: "LEGITIMATE_DIVERGENCE",
    flags: ["GATE1_AMENDMENT"],
    decisions: [{ text: summary }],
    ...more,
  });

export const card = (page: Page, name: string) => page.getByRole("article", { name });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const node = (page: Page, id: string, phase: string) =>
  page.locator(`.node[href="#story=${id}"][data-phase=${phase}]`);
export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const sees = (page: Page, text: string) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const focused = (page: Page) => page.evaluate("document.activeElement.tagName");

export async function tab(page: Page, name: string) {
  await page.getByRole("navigation").getByRole("link", { name }).click();
  await page.locator("[aria-current=page]", { hasText: name }).waitFor();
}

/** What is on show has no serious fault that axe can find, in light or in dark. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
    ["light", { rules: { "target-size": { enabled: true } } }],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const run = JSON.stringify({ ...options, resultTypes: ["violations"], preload: false });
    const { violations } = await page.evaluate<axe.AxeResults>(`axe.run(document, ${run})`);
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const faults = serious.flatMap(({ id, nodes }) =>
      nodes.map((each) => `${id}: ${each.html} ${each.failureSummary}`),
    );
    expect(faults, `${page.url().split("#")[1]} in ${colorScheme}`).toEqual([]);
  }
}
