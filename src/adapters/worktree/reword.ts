import { conform, skippingNoCi, typeOf } from "../../commit-message.js";
import { closingNothing } from "../../inert.js";
import type { Clone } from "../clone/clone.js";
import { commitTree } from "../clone/history.js";

/**
 * An agent's commits from `start` to `head`, as the person's own: in the team's style, signed if they sign, closing no
 * issue and skipping no CI run. It gives the new head, which is the old one if all were so.
 * What the agent merged in is other people's, and stays as it is.
 */
export async function reword(clone: Clone, start: string, head: string): Promise<string> {
  const format = "--format=%H %T %P%n%an <%ae>%n%cn <%ce>%n%B";
  // An agent that merges the base branch, or fast-forwards to it, has people's commits among its own.
  const own = [`${start}..${head}`, "--not", "--remotes"];
  const log = await clone.git.run(["log", "-z", "--reverse", "--topo-order", format, ...own, "--"]);
  const person = `${clone.committer.name} <${clone.committer.email}>`;
  const remade = new Map<string, string>();
  for (const record of log.split("\0").slice(0, -1)) {
    const [line = "", author, committer, ...rest] = record.split("\n");
    const [sha = "", tree = "", ...parents] = line.trim().split(" ");
    const message = rest.join("\n").trimEnd();
    const harmless = conform(skippingNoCi(closingNothing(message)), clone.committer, typeOf(message));
    const isTheirs = !clone.signs && author === person && committer === person;
    if (isTheirs && harmless === message && !parents.some((parent) => remade.has(parent))) continue;
    const newParents = parents.map((parent) => remade.get(parent) ?? parent);
    remade.set(sha, await commitTree(clone, tree, newParents, harmless));
  }
  return remade.get(head) ?? head;
}
