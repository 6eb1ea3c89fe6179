import pLimit from "p-limit";
import { epicBranch, ticketPrefix, tipsByTicket } from "../../epic/model/names.js";
import { type Epic, headOf, ticketOf } from "../../epic/model/state.js";
import type { Submission } from "../../epic/rules/fork-admission.js";
import { messageOf } from "../../errors.js";
import type { Forge } from "../../forges/contract.js";
import { TICKET_TITLE, titleReader } from "../../leases/forks/title.js";
import type { Owner } from "../../leases/rules/roster.js";
import type { Forks, History, Ports } from "../ports.js";
import type { Setting } from "../run/run.js";

const FORKS_AT_ONCE = 8;

/** `ref` is there for a pull request, whose commit is fetched only when it is needed. */
export type Listed = Submission & { ref?: string };

/** Where forks offer their work as pull requests. With a work remote, the forge has no epic branch to open one against. */
export function forgeOfOffers({ ports, policy }: Setting): Forge | undefined {
  return policy.workRemote ? undefined : ports.forge;
}

/** The open pull requests from forks whose titles name a ticket, oldest first. Drover leaves any other alone. */
export async function onForge(forge: Forge, epic: Epic): Promise<Listed[]> {
  const unitIn = titleReader(TICKET_TITLE);
  const open = await forge.forkPullRequests(epicBranch(epic));
  return open
    .toSorted((a, b) => a.number - b.number)
    .flatMap(({ title, owner, headSha, number, url, ref }) => {
      const unit = unitIn(title) ?? "";
      const ticket = unit.slice(epic.id.length + 1);
      const isOurs = unit.startsWith(`${epic.id}/`) && epic.tickets.has(ticket);
      return isOurs ? [{ ticket, owner, sha: headSha, pullRequest: { number, url }, ref }] : [];
    });
}

/** The ticket branches of the roster's forks. One that cannot be read holds up no other. */
export async function onForks(
  { forks, warn }: { forks: Forks; warn(text: string): void },
  owners: Owner[],
  epic: Epic,
): Promise<Listed[]> {
  const limit = pLimit(FORKS_AT_ONCE);
  const read = async ({ name: owner, fork }: Owner): Promise<Listed[]> => {
    try {
      const tips = fork === undefined ? [] : tipsByTicket(epic, await forks.branches(fork, ticketPrefix(epic)));
      return [...tips].map(([ticket, sha]) => ({ ticket, owner, sha, pullRequest: null }));
    } catch (error) {
      warn(`The fork of ${owner} was skipped: ${messageOf(error)}`);
      return [];
    }
  };
  return (await Promise.all(owners.map((owner) => limit(read, owner)))).flat();
}

/** A new fork starts with copies of the project's own ticket branches. Those are not offers. */
export async function isCopy(
  { history }: Pick<Ports, "history">,
  epic: Epic,
  id: string,
  sha: string,
): Promise<boolean> {
  const { head } = ticketOf(epic, id);
  return (await holds(history, headOf(epic), sha)) || (head !== null && (await holds(history, head, sha)));
}

async function holds(history: History, head: string, sha: string): Promise<boolean> {
  return (await history.commonAncestor(head, sha)) === sha;
}
