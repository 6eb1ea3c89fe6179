import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { Git } from "../../git/git.js";
import type { AdmissionRequest } from "../../leases/forks/admission.js";
import { diffSince } from "../../leases/forks/diff.js";
import { TICKET_TITLE } from "../../leases/forks/title.js";
import { withLeases } from "../lease/store.js";
import { each, wholeNumber } from "../options.js";
import { example, printResult } from "../output.js";
import { type ForgeOptions, forkSettings, gitHubForge, withForgeOptions } from "./forge.js";

interface Options extends ForgeOptions {
  base: string;
  head?: string;
  allow?: string[];
  pattern: string;
  owner?: string;
  title?: string;
  open: number;
}

export function register(forks: Command): void {
  withForgeOptions(forks.command("admit"))
    .description("say whether a fork's work is worth verifying, without running any of it; exit 3 if not")
    .argument(
      "[number]",
      "a pull request on GitHub; without one, two commits of this repository",
      wholeNumber(1, 2 ** 31 - 1),
    )
    .requiredOption("--base <branch>", "the branch that the work is for")
    .option("--head <commit>", "the fork's commit; a pull request that has moved on from it is refused")
    .option("--allow <glob>", "a path that it may change, or !glob (default: forks.allowedPaths in drover.yaml)", each)
    .option("--pattern <pattern>", "how its title must start, or none", TICKET_TITLE)
    .option("--store <address>", "the lease store that has the roster; with none, every owner is on trial")
    .option("--owner <name>", "without a number: whose fork it is")
    .option("--title <text>", "without a number: its title")
    .option("--open <n>", "without a number: how many of the owner's are open ahead of it", wholeNumber(0), 0)
    .addHelpText(
      "after",
      example(
        "drover forks admit 42 --base main --allow 'proofs/**' --pattern 'prove(<unit>):'",
        "drover forks admit --base main --head FETCH_HEAD --owner ada --pattern none --store none",
      ),
    )
    .action(async (number: number | undefined, options: Options, command: Command) => {
      const { admit } = await import("../../leases/forks/admission.js");
      const submission = await (number === undefined ? fromCommits(options) : fromPullRequest(number, options));
      const rules = {
        policy: await withLeases(command, (leases) => leases.settings()),
        allowedPaths: options.allow ?? (await forkSettings()).forks.allowedPaths,
        titlePattern: options.pattern === "none" ? undefined : options.pattern,
      };
      const verdict = admit(rules, submission, Date.now());
      printResult(
        command,
        verdict,
        verdict.outcome === "admitted" ? "Admitted." : `Denied (${verdict.reason}). ${verdict.detail}`,
      );
      if (verdict.outcome === "denied") process.exitCode = 3;
    });
}

async function fromPullRequest(number: number, options: Options): Promise<AdmissionRequest> {
  const { countAhead } = await import("../../leases/forks/admission.js");
  const forge = await gitHubForge(options);
  const open = await forge.forkPullRequests(options.base);
  const pullRequest = open.find((candidate) => candidate.number === number);
  if (!pullRequest) {
    const message = `#${number} is not an open pull request from a fork into ${options.base}.`;
    throw new DroverError("usage", message, "Check the number and --base.");
  }
  const { paths, complete, headSha } = await forge.changedFiles(number);
  const diff = { paths, complete: complete && headSha.startsWith(options.head ?? pullRequest.headSha) };
  return { owner: pullRequest.owner, title: pullRequest.title, diff, openAhead: countAhead(open, pullRequest) };
}

async function fromCommits({ base, head, owner, title, open }: Options): Promise<AdmissionRequest> {
  if (!head || !owner) {
    throw new DroverError(
      "usage",
      "There is no work to judge.",
      "Give a pull request's number, or --head and --owner.",
    );
  }
  const git = new Git(process.cwd());
  const commitOf = (name: string): Promise<string> =>
    git.run(["rev-parse", "--verify", "--end-of-options", `${name}^{commit}`]).catch((cause: unknown) => {
      throw new DroverError("usage", `"${name}" is not a commit here.`, "Run this in a clone that has fetched it.", {
        cause,
      });
    });
  return { owner, title, diff: await diffSince(git, await commitOf(base), await commitOf(head)), openAhead: open };
}
