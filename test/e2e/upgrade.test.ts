import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";

test("an epic that d45af91 left half done is finished, and no finished step runs again", async () => {
  // T1 is merged, T2 was in its review when the driver was killed, and T3 has not begun.
  const project = createProject();
  const input = readFileSync(new URL("../fixtures/half-done-epic-v1.fast-export", import.meta.url));
  execFileSync("git", ["-C", project.remote, "fast-import", "--quiet", "--force"], { input });
  const [merged, implemented] = ["epic/E1", "ticket/E1/T2"].map((branch) => project.git("rev-parse", branch));
  const upgraded = project.elsewhere();
  copyFileSync(join(project.directory, "drover.yaml"), join(upgraded.directory, "drover.yaml"));
  const before = await upgraded.events();
  expect(before.at(-1)).toMatchObject({ type: "step-started", ticket: "T2", step: "pr-review" });

  expect(await upgraded.drive()).toMatchObject({ state: "ready-for-human-merge" });

  expect(project.agent.calls()).toEqual([
    "T2 review",
    "T2 coherence",
    "T3 implement",
    "T3 review",
    "T3 coherence",
    "epic-review",
  ]);
  const events = await upgraded.events();
  const since = events.slice(before.length);
  const stepsOf = (id: string) =>
    since.flatMap(({ type, ticket, step }) => (type === "step-started" && ticket === id ? step : []));
  expect(events.slice(0, before.length)).toEqual(before);
  expect([stepsOf("T1"), stepsOf("T2")]).toEqual([[], ["pr-review", "merge"]]);

  // It went on with the same lease store, in which the dead driver's lease had run out.
  const [first, second] = events.filter((event) => "storeId" in event && !event.ticket);
  expect(second.storeId).toBe(first.storeId);
  expect(second.token).toBeGreaterThan(first.token);

  expect(project.git("rev-list", "epic/E1").split("\n")).toEqual(expect.arrayContaining([merged, implemented]));
  for (const id of ["T1", "T2", "T3"]) expect(project.git("show", `epic/E1:${id}.txt`)).toBe(`${id} implement 1`);
});
