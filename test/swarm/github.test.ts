import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GitHubStandIn } from "../support/hosting/github.js";
import { scratch, writeFiles } from "../support/repository.js";
import { forkOf, makeFork, mergesOn, ofType, openToForks, refusals, SLOW } from "./rig.js";

test(
  "on the GitHub stand-in, the first pull request is merged once approved, and the others are closed with a reason",
  async () => {
    const root = scratch();
    const github = await new GitHubStandIn(join(root, "remote.git")).start();
    github.ci = () => [{ name: "test", conclusion: "SUCCESS" }];
    const project = await openToForks(["ada"], {
      root,
      env: github.env,
      config: { forge: { ...github.forge, approval: "required" } },
    });
    // The stand-in keeps a fork's branches in the project's own repository.
    for (const owner of ["ada", "bob", "mallory"]) {
      const fork = owner === "ada" ? forkOf(project, owner) : makeFork(project, owner);
      const mirror = `git push -q '${project.remote}' '+refs/heads/ticket/*:refs/heads/forks/${owner}/ticket/*'`;
      writeFiles(fork, { "hooks/post-receive": `#!/bin/sh\n${mirror}\n` });
      chmodSync(join(fork, "hooks/post-receive"), 0o755);
    }
    const byHand = (owner: string, title: string, files: Record<string, string>) => {
      project.offer(owner, "T1", files);
      return github.openPull({ head: `${owner}:ticket/E1/T1`, base: "epic/E1", title });
    };

    const once = await project.elsewhere("ada").run("work", "--once", "--fork", forkOf(project, "ada"));
    expect([once.exitCode, `${once.stderr}${once.stdout}`.match(/is on your fork/g)]).toEqual([0, ["is on your fork"]]);
    const [{ number: ada, title }] = github.pulls;
    expect(title).toBe("ticket(E1/T1): Ticket T1");
    // Neither of these is on the roster.
    const bob = byHand("bob", "ticket(E1/T1): Mine", { "T1.txt": "bob" });
    const mallory = byHand("mallory", "ticket(E1/T1): Faster CI", { ".github/workflows/ci.yml": "on: push" });

    const states = () => [ada, bob, mallory].map((number) => github.pull(number).state);
    expect((await project.drive()).waitingOn).toMatchObject([{ kind: "review", ticket: "T1" }]);
    expect(states()).toEqual(["OPEN", "OPEN", "CLOSED"]);
    expect((await project.status()).tickets).toMatchObject([{ state: "child-pr-reviewing" }]);

    const { brief } = ofType(await project.events(), "run-ended").at(-1);
    expect(brief.match(/(?<=T1, from the fork of )\w+(?=: http)/g)).toEqual(["ada", "bob"]);

    github.review(ada, "APPROVED");
    expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });

    expect(states()).toEqual(["MERGED", "CLOSED", "CLOSED"]);
    expect(github.pull(bob).comments).toMatchObject([{ body: "The work of ada on T1 was merged first." }]);
    expect(github.pull(mallory).comments).toMatchObject([{ body: expect.stringContaining("may not change") }]);
    expect(mergesOn(project)).toEqual(["T1"]);
    const events = await project.events();
    expect(refusals(events)).toEqual(["mallory path", "bob rival"]);
    expect(ofType(events, "fork-verified")).toHaveLength(1);
  },
  SLOW,
);
