import type { Contents } from "../adapters/clone/contents.js";
import { gitFilesAt, usesLfs } from "../adapters/clone/git-files.js";
import type { Source } from "../adapters/clone/source.js";
import { remoteOf } from "../git/checkout.js";
import { withoutCredentials } from "../git/git.js";
import { hasGitLfs, pointersAmong } from "../git/lfs.js";
import type { Context } from "../project/context.js";
import { openContents } from "../project/open-contents.js";
import { counted } from "../words.js";
import { type Finding, failed, failureOf, passed, unchecked, warning } from "./check.js";

/** Fetches what the base names and does not hold: LFS objects and submodules. `base` is its tip. */
export async function* checkContents(context: Context, base: string): AsyncIterable<Finding> {
  const { clone, checkout, config } = context;
  const files = await gitFilesAt(clone.git, base);
  if (!usesLfs(files) && !files.hasSubmodules) return yield passed("There are no LFS files and no submodules.");
  const notes: string[] = [];
  const report: Context["ports"]["report"] = (progress) => void (progress.type === "note" && notes.push(progress.text));
  const contents = openContents({
    clone,
    checkout,
    remote: remoteOf(checkout, config.remote),
    work: undefined,
    remoteName: config.remote,
    context: () => ({ ...context, ports: { ...context.ports, report } }),
  });
  if (usesLfs(files)) yield await checkLfs(contents, base, notes).catch(failureOf);
  if (files.hasSubmodules) yield await checkSubmodules(contents, base, notes);
}

async function checkLfs({ project, largeFiles }: Contents, base: string, notes: string[]): Promise<Finding> {
  if (!hasGitLfs()) {
    const detail = "git-lfs is not installed, so agents and verify see pointers in place of the LFS files.";
    return warning(detail, "Install git-lfs on this machine.");
  }
  await largeFiles.download(project, base);
  if (notes.length > 0) return warning(notes.splice(0).join("\n"), "Have whoever has them run: git lfs push --all");
  const listing = await project.git.run(["ls-tree", "-r", "--object-only", base]);
  const pointers = [...(await pointersAmong(project.git, listing.split("\n").filter(Boolean)))];
  const [smallest] = pointers.sort(([, a], [, b]) => a.size - b.size);
  if (!smallest) return unchecked("No file is in LFS yet, so its server was not tried.");
  // The objects may all have come from the checkout. Offering one that the server has asks it, and adds nothing.
  try {
    await largeFiles.upload(project, project.remote, [smallest[0]]);
  } catch (error) {
    const hint = 'Make `git lfs push` work in your checkout with no prompt. Its address is "lfs.url", if that is set.';
    return failed(failureOf(error).detail, hint);
  }
  return passed(`The base has ${counted(pointers.length, "LFS file")}, and the server takes an upload.`);
}

async function checkSubmodules(contents: Contents, base: string, notes: string[]): Promise<Finding> {
  const faults: string[] = [];
  let count = 0;
  async function visit(parent: Source, sha: string): Promise<void> {
    for (const { source, id, path } of await contents.mirrors.submodulesAt(parent, sha)) {
      if (!source) continue;
      const presence = await contents.mirrors.fetch(source, id);
      const url = withoutCredentials(source.remote.url);
      if (presence === "missing") faults.push(`The submodule ${path} is at ${id}, which ${url} does not have.`);
      if (presence === "fetched") await visit(source, id);
      count++;
    }
  }
  await visit(contents.project, base);
  faults.push(...notes.splice(0));
  if (faults.length === 0) return passed(`Fetched ${counted(count, "submodule")}.`);
  return warning(
    faults.join("\n"),
    "Make `git submodule update --init` work in a fresh clone with no prompt. To leave one empty: git config submodule.NAME.update none",
  );
}
