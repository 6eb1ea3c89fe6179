import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { filesInCommit, filesOnDisk, randomAgent, SETUP } from "../support/random-agent.js";
import { git, scratch } from "../support/repository.js";
import { shell } from "../support/worktree.js";

test("a stash costs one attempt and reaches the next, and a random agent's files are merged as it left them", async () => {
  const stash = `if [ "$N" = 1 ]; then echo stashed >note; git add note; git stash
    else git stash apply "$(git for-each-ref --format='%(refname)' refs/heads/saved)"; fi`;
  // This seed checks out the commit before T1's merge.
  const agent = randomAgent(55);
  const project = createProject({
    files: { a: "1\n", "src/b": "1\n", "src/deep/c": "1\n" },
    tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
    config: { setup: SETUP },
    script: {
      "T1 implement": stash,
      "T2 implement": `save() { git add -A; git commit -m Work; }\n${agent.script}\nresult '{"status":"done"}'`,
    },
  });
  await project.signoff();
  const { state, waitingOn } = await project.drive();
  expect(state, JSON.stringify(waitingOn)).toBe("ready-for-human-merge");

  expect(project.agent.prompt("T1 implement", 2)).toMatch(/left a stash\. That work is kept as the branch saved\/T1-/);
  expect(project.git("show", "epic/E1:note")).toBe("stashed");
  const plain = scratch();
  git(project.remote, "--work-tree", plain, "checkout", "epic/E1^", "--", ".");
  shell(plain, `${SETUP}\n${agent.files}`);
  expect(filesInCommit(project.remote, "epic/E1")).toEqual(filesOnDisk(plain));
});
