import { closingNothing } from "../../inert.js";
import type { Clone } from "../clone/clone.js";
import { commitTree } from "../clone/history.js";

/**
 * An agent's commits from `start` to `head`, with messages that close no issue when the epic is merged. It gives the new
 * head, which is the old one if no message would have. What the agent merged in is other people's, and stays as it is.
 */
export async function reword(clone: Clone, start: string, head: string): Promise<string> {
  const format = "--format=%H %T %P%n%B";
  // An agent that merges the base branch, or fast-forwards to it, has people's commits among its own.
  const own = [`${start}..${head}`, "--not", "--remotes"];
  const log = await clone.git.run(["log", "-z", "--reverse", "--topo-order", format, ...own, "--"]);
  const remade = new Map<string, string>();
  for (const record of log.split("\0").slice(0, -1)) {
    const [line = "", ...rest] = record.split("\n");
    const [sha = "", tree = "", ...parents] = line.trim().split(" ");
    const message = rest.join("\n").trimEnd();
    const harmless = closingNothing(message);
    if (harmless === message && !parents.some((parent) => remade.has(parent))) continue;
    const newParents = parents.map((parent) => remade.get(parent) ?? parent);
    remade.set(sha, await commitTree(clone, tree, newParents, harmless));
  }
  return remade.get(head) ?? head;
}
