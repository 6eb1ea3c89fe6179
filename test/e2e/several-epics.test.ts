import { expect, test } from "vitest";
import { createProject, epicFiles } from "../support/project.js";

test("one drive serves two epics at once, and after kill -9 each goes on with its own work", async () => {
  const project = createProject({
    config: { maxEpics: 2, lanes: 2 },
    files: epicFiles("E2", { U1: {} }),
    script: { implement: 'if [ "$N" = 1 ]; then echo half >"half-$DROVER_EPIC"; stop_at "$DROVER_EPIC"; fi' },
  });
  for (const epic of ["E1", "E2"]) await project.signoff(epic);
  const doomed = project.run("drive");
  for (const epic of ["E1", "E2"]) await project.agent.reached(epic);

  const drivers = (await project.json("status")).epics.map(({ driver }: { driver: { run: string } }) => driver.run);
  expect(new Set(drivers).size).toBe(2);
  doomed.kill("SIGKILL");
  expect((await doomed).stderr).toMatch(/E2 U1 +implementation started/);

  const { epics } = await project.drive();
  expect(epics.map(({ epic, state }: Record<string, string>) => `${epic} ${state}`).sort()).toEqual([
    "E1 ready-for-human-merge",
    "E2 ready-for-human-merge",
  ]);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt\nhalf-E1");
  expect(project.git("diff", "--name-only", "main", "epic/E2")).toBe("U1.txt\nhalf-E2");
});
