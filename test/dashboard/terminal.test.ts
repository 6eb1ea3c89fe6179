import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";

const ESCAPES = "a\u001b[2J\u001b]0;title\u0007\u009b31m\u202e\bz";
const SHOWN = String.raw`a\u001b[2J\u001b]0;title\u0007\u009b31m\u202e\u0008z`;

test("terminal escapes from tickets and agents are not obeyed by drive, status and log", async () => {
  const project = createProject({
    tickets: { T1: { title: `title ${ESCAPES}` } },
    script: { implement: says({ status: "questions", questions: [`question ${ESCAPES}`] }) },
  });
  await project.signoff();
  const printed = async (...args: string[]) => {
    const { stdout, stderr, exitCode } = await project.run(...args);
    expect(exitCode).toBe(0);
    expect(`${stdout}${stderr}`.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    return `${stdout}${stderr}`;
  };

  expect(await printed("drive")).toContain(`question ${SHOWN}`);
  // The log quotes the output of checks, which is often coloured, so it leaves escape sequences out.
  for (const [command, shown] of Object.entries({ status: SHOWN, log: String.raw`a\u202e z` })) {
    const text = await printed(command, "E1");
    expect(text).toContain(`title ${shown}`);
    expect(text).toContain(`question ${shown}`);
  }
  expect(JSON.parse(await printed("status", "E1", "--json")).waitingOn[0].why).toBe(`question ${ESCAPES}`);
});
