import { expect, test } from "vitest";
import { filesInCommit, filesOnDisk, randomAgent, SETUP, TRACKED } from "../support/random-agent.js";
import { scratch } from "../support/repository.js";
import { shell, worktreesOf } from "../support/worktree.js";

const SEEDS = Array.from({ length: Number(process.env.CAPTURE_SEEDS ?? 12) }, (_, seed) => seed);
const EARLIER = "echo 1 >earlier";

test.each(SEEDS)("what is captured is what a random agent left (seed %i)", async (seed) => {
  const { script, files, stranded } = randomAgent(seed);
  const plain = scratch();
  shell(plain, [TRACKED, EARLIER, SETUP, files].join("\n"));
  const { worktrees, start, clone, inClone } = await worktreesOf(`${TRACKED}; save; save; ${EARLIER}; save`);
  const worktree = await worktrees.create("run", "T1", start);
  shell(worktree.path, SETUP);
  await worktree.adoptSetup(start);
  shell(worktree.path, script);
  const { head, leftOut } = await worktree.capture(start, "Work");

  expect(filesInCommit(clone.git.directory, head), script).toEqual(filesOnDisk(plain));
  expect(inClone("merge-base", start, head)).toBe(start);
  expect(inClone("log", "--raw", "-m", "--format=", `${start}..${head}`), script).not.toMatch(/^:\d+ 160000/m);
  const kept = leftOut.map(({ sha }) => inClone("log", "-m", "--name-only", "--format=", `${start}..${sha}`));
  expect(kept, script).toEqual(stranded.map((name) => expect.stringContaining(name)));
});
