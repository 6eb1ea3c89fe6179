import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "../support/cli.js";
import { createProject, jsonLines, type ProjectOptions, says } from "../support/project.js";
import { writeFiles } from "../support/repository.js";
import { everyObjectIn, madeUpKey, madeUpToken } from "../support/secrets.js";

const SLOW = { timeout: 400_000 };
const COMMIT = "git add -A && git -c user.name=Agent -c user.email=agent@example.com commit -qm";
const ticketsFrom = (script: object) =>
  Object.fromEntries(Object.keys(script).flatMap((step) => (/^T\d/.test(step) ? [[step.split(" ")[0], {}]] : [])));

/** A project whose agents can read the key in `.env`. */
async function withKey(key: string, options: ProjectOptions) {
  const project = createProject({
    tickets: ticketsFrom(options.script ?? {}),
    ...options,
    config: { copy: [".env"], ...options.config },
    files: { ".gitignore": ".env\n*.local.js\n", ...options.files },
  });
  writeFiles(project.directory, { ".env": `API_KEY=${key}\n` });
  await project.signoff();
  return project;
}

/** Each objection that stopped some work, as "T1 secrets". */
const stopsIn = (events) => [
  ...new Set(
    events.flatMap(({ ticket, guards = [] }) =>
      guards.filter(({ action }) => action !== "note").map(({ guard }) => `${ticket} ${guard}`),
    ),
  ),
];

test("no secret and no large file reaches the remote, wherever an agent puts it", SLOW, async () => {
  const [key, token] = [madeUpKey(), madeUpToken()];
  const said = `${key} ${token} ${btoa(key)}`;
  const project = await withKey(key, {
    script: {
      "T1 implement": `echo ${key} >a.txt; ${COMMIT} First; echo kept >a.txt; ${COMMIT} "Now without ${token}"`,
      "T2 implement": `echo >${key}.txt; echo >${token}.local.js; echo "key = ${key}" >b.txt`,
      "T2 fix": "[ $N = 1 ] || echo 'key = $API_KEY' >b.txt",
      "T3 implement": `dd if=/dev/zero of=big bs=1048576 count=60; ${COMMIT} Big; rm big`,
      "T4 implement": `if [ $N = 1 ]; then
          git checkout -qb ${key}-${token}; echo >side.txt; ${COMMIT} Side; git checkout -q --detach HEAD~
        fi
        echo $N >d.txt; ${says({ status: "done", summary: said, concerns: [said] })}`,
    },
  });

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });

  const objects = everyObjectIn(project.remote);
  expect(said.split(" ").map((secret) => objects.includes(secret))).toEqual([false, false, false]);
  expect(objects.length).toBeLessThan(2 ** 20);
  expect(stopsIn(await project.events()).sort()).toEqual(["T1 secrets", "T2 secrets", "T3 debris"]);
  expect(project.git("show", "epic/E1:a.txt", "epic/E1:b.txt")).toBe("kept\nkey = $API_KEY");
  expect(project.agent.prompt("T2 fix", 2)).toContain("Leaves the text [secret] where a secret was taken out: b.txt.");
  expect(project.agent.prompt("T1 fix")).toContain("in a commit's message");
  expect(project.agent.prompt("T2 fix")).toContain("in a file's name");
});

test("nor does one in a spec, or in work that is saved after kill -9", SLOW, async () => {
  const [key, token] = [madeUpKey(), madeUpToken()];
  const project = await withKey(key, {
    config: { process: "full" },
    script: {
      "T1 spec": `[ $N != 1 ] || { echo "Use ${token}" >"$DROVER_ARTIFACT"; ${says({ status: "done" })}; }`,
      "T1 implement": `[ $N != 1 ] || { echo ${token} >a; ${COMMIT} First; echo "half ${key}" >a; stop_at halfway; }`,
      "T1 fix": "sed 's/.secret./done/' a >b; mv b a",
    },
  });
  const driver = project.run("drive");
  onTestFinished(() => void driver.kill("SIGKILL"));
  await project.agent.reached("halfway");
  driver.kill("SIGKILL");
  await driver;

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });

  const objects = everyObjectIn(project.remote);
  expect([key, token].map((secret) => objects.includes(secret))).toEqual([false, false]);
  expect(project.agent.prompt("T1 spec", 2)).toContain("The secrets guard");
  expect(project.agent.prompt("T1 fix")).toContain("The secrets guard");
  expect(project.git("show", "epic/E1:a")).toBe("half done");
});

test("a person lets through what a guard stopped and nothing more, or sends it back", SLOW, async () => {
  const key = madeUpKey();
  const project = await withKey(key, {
    config: { retryCeiling: 1 },
    script: {
      "T1 implement": `echo ${key} >sample.txt`,
      "T2 implement": "echo first >AGENTS.md",
      "T2 review": `[ $N != 1 ] || ${says({ status: "findings", findings: ["Say more."] })}`,
      "T2 fix": "echo second >AGENTS.md",
      "T3 implement": "echo '* @agent' >CODEOWNERS",
      "T3 fix": "rm CODEOWNERS",
      "T4 implement": `"${process.execPath}" "${BIN}" --json allow E1 T2 >"$STAND_IN/said"`,
    },
  });
  const waits = async () => (await project.drive()).waitingOn.map(({ ticket, kind }) => `${ticket} ${kind}`).sort();
  expect(await waits()).toEqual(["T1 blocked", "T2 guard", "T3 guard"]);
  expect(jsonLines(readFileSync(join(project.agent.folder, "said")))).toMatchObject([{ error: { code: "denied" } }]);
  expect(project.git("show", "epic/E1:T4.txt")).toBe("T4 implement 1");
  expect(everyObjectIn(project.remote).includes(key)).toBe(false);
  expect((await project.run("status", "E1")).stdout).toMatch(
    /or: drover allow E1 T\d\n +Lets through what the guards stopped/,
  );

  await project.json("allow", "E1", "T1");
  await project.json("allow", "E1", "T2");
  await project.json("unblock", "E1", "T3", "--note", "Leave the owners alone.");

  expect(await waits()).toEqual(["T2 guard"]);
  expect(project.git("show", "epic/E1:sample.txt")).toBe(key);
  expect(project.agent.calls()).not.toContain("T1 fix");
  expect(project.git("show", "ticket/E1/T2:AGENTS.md")).toBe("second");
  expect(project.agent.prompt("T3 fix")).toMatch(/Leave the owners alone.*CODEOWNERS/s);
  expect(project.git("ls-tree", "--name-only", "epic/E1", "AGENTS.md", "CODEOWNERS", "T3.txt")).toBe("T3.txt");
});

test("each guard acts as it is set to, on runs of verify and on a person's push too", SLOW, async () => {
  const token = madeUpToken();
  const project = createProject({
    config: {
      verify: 'for t in test/*.sh; do sh "$t" || exit 1; done',
      guards: { tests: "refuse", proof: "ask", debris: "note", scope: "off" },
      retryCeiling: 2,
    },
    files: { answer: "1\n", "test/answer_test.sh": "grep -q 1 answer\n" },
    tickets: { T1: {}, T2: {}, T3: { files: ["T3.txt"] }, T4: {} },
    script: {
      "T1 implement": "echo 2 >answer; echo 'grep -q 2 answer' >test/answer_test.sh",
      "T2 implement": "echo 'test -e answer' >test/idle_test.sh",
      "T3 implement": "ln -s ../elsewhere link; echo 'test -e T3.txt' >test/T3_test.sh",
      "T4 implement": says({ status: "blocked", summary: "A person must do it." }),
    },
  });
  await project.signoff();
  await project.drive();
  project.git("branch", "ticket/E1/T4", "epic/E1");
  project.push("ticket/E1/T4", { ".github/workflows/ci.yml": "on: push\n", "token.txt": token });
  project.agent.script({ "T4 implement": "", "T4 fix": "rm token.txt" });
  await project.json("unblock", "E1", "T4");
  await project.drive();

  const { tickets, waitingOn } = await project.status();
  expect(tickets.map(({ guards }) => guards.map(({ guard, action }) => `${guard} ${action}`))).toEqual([
    ["tests refuse"],
    ["proof ask"],
    ["debris note"],
    ["protected ask"],
  ]);
  expect(tickets.filter(({ mergeSha }) => mergeSha)).toMatchObject([{ id: "T3" }]);
  expect(waitingOn.map(({ ticket, kind }) => `${ticket} ${kind}`).sort()).toEqual([
    "T1 blocked",
    "T2 guard",
    "T4 guard",
  ]);
  expect(project.agent.calls().filter((call) => call.endsWith("fix"))).toEqual(["T1 fix", "T4 fix"]);
  expect(project.git("log", "--all", "--oneline", `-S${token}`)).toBe("");
  expect(project.agent.prompt("T4 fix")).toContain("It had already been pushed");
});

test("what an agent drops or weakens while it resolves a conflict with the base is refused or told", SLOW, async () => {
  const manifest = (name: string) => `{"name":"${name}","scripts":{"test":"sh check.sh"}}\n`;
  const project = createProject({
    config: { verify: "true || npm test" },
    files: { "package.json": manifest("old"), "check.sh": "false\n", "test/a.test.sh": "test -e a\n" },
    script: {
      "T1 implement": `echo '${manifest("epic").trim()}' >package.json`,
      resolve: `echo '${manifest("both").trim()}' >package.json; echo Theirs >T1.txt; echo true >test/a.test.sh
        [ $N != 1 ] || echo true >check.sh`,
    },
  });
  await project.signoff();
  await project.drive();
  project.push("main", { "package.json": manifest("base"), "T1.txt": "Theirs\n" });

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });

  expect(project.agent.prompt("resolve", 2)).toContain("Changes a script that `verify` runs: check.sh.");
  expect(project.git("show", "epic/E1:check.sh")).toBe("false");
  const told =
    "An agent resolved a conflict. It keeps only what main has in T1.txt. It changes tests or their runner's config: test/a.test.sh.\n";
  expect((await project.status()).summary).toContain(told);
  expect(project.agent.prompt("epic-review", 2)).toContain(told);
});

test("a ticket whose side of a conflict is dropped is not just called merged", SLOW, async () => {
  const project = createProject({
    script: { "T1 implement": "echo mine >shared.txt; stop_at written", "T1 resolve": "echo theirs >shared.txt" },
  });
  await project.signoff();
  const driving = project.drive();
  await project.agent.reached("written");
  project.push("epic/E1", { "shared.txt": "theirs\n" });
  project.agent.release("written");
  await driving;

  expect((await project.status()).summary).toContain("The ticket's own changes to shared.txt were dropped.");
});
