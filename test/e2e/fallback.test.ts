import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";

const SPARE_KEY = "spare-0f3c9a71d2e84b56";

test("a park waits for the agent that was refused, until a fallback with a key of its own takes over", async () => {
  const note = `echo "\${2:-main} $DROVER_ROLE\${DROVER_CHECK:+ $DROVER_CHECK}\${MY_KEY:+ keyed}$SPARE_KEY" >>"$STAND_IN/seen"`;
  const checks = [
    { name: "named", run: 'test "$DROVER_CHECK$SPARE_KEY$MY_KEY" = named' },
    { name: "sense", prompt: "Does it make sense?" },
  ];
  const project = createProject({
    config: { checks },
    env: { SPARE_KEY },
    script: {
      "*": `${note}\n[ -n "$2" ] || ${says({ status: "capacity" })}
        [ $DROVER_ROLE != check ] || result "{\\"status\\":\\"done\\",\\"summary\\":\\"$MY_KEY\\"}"`,
    },
  });
  const main = project.agent.config;
  const other = { ...main, run: [...main.run, "other"], credentials: { MY_KEY: "SPARE_KEY" } };
  const seen = () =>
    readFileSync(join(project.agent.folder, "seen"), "utf8").replaceAll(SPARE_KEY, " exposed").trim().split("\n");
  await project.signoff();
  await project.drive();
  project.configure({ agent: other });
  expect((await project.drive()).reason).toContain("drover.yaml no longer names the agent that was refused");
  expect(seen()).toEqual(["main implement exposed", "main probe"]);

  project.configure({ agent: main, fallback: [other] });
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(seen().slice(2)).toEqual([
    "main probe",
    ...["implement", "check sense", "review", "coherence", "epic-review"].map((step) => `other ${step} keyed`),
  ]);
  expect(project.agent.prompt("T1 check")).toContain("## The check: sense\n\nDoes it make sense?");
  const journal = project.git("log", "--format=%B", "drover/journal/E1");
  expect([journal.includes(SPARE_KEY), journal.includes("[secret]")]).toEqual([false, true]);
});
