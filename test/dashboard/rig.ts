import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { Project } from "../support/project.js";

export const CHROMIUM = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));

export const launch = () => chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });

/** Runs `drover dashboard` until the test ends. */
export async function serve(project: Pick<Project, "run">, ...args: string[]) {
  const server = project.run("dashboard", ...args);
  const stop = () => {
    server.kill();
    return server;
  };
  onTestFinished(async () => void (await stop()));
  const failed = server.then(({ stderr }) => [`It ended: ${stderr}`]);
  const [url] = await Promise.race([once(createInterface(server.stdout), "line"), failed]);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/);
  return { url: url as string, stop, signal: (name: NodeJS.Signals) => server.kill(name) };
}

/** A page that fails the test if it throws, breaks its own policy, or asks anything of another origin. */
export async function visit(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const page = await (await browser.newContext(options)).newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    const isOwn = request.isNavigationRequest() || new URL(request.url()).origin === new URL(page.url()).origin;
    if (!isOwn) faults.push(request.url());
  });
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}
