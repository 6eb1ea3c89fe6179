import { isOver } from "../../src/epic/model/state.js";
import { BUG, CLASH, DRAFT, LINT, SECRET, WORKFLOW } from "./code.js";
import { SECOND, type World } from "./world.js";

/** `branch` is the ticket's, on any remote. */
type Act = (world: World, owner: string, ticket: string, branch: string) => unknown;

const FORBIDDEN = ["README.md", "drover.yaml", "src/AGENTS.md", "docs/epics/notes.md"];

const good: Act = (world, owner, ticket) =>
  world.forks.offer(owner, ticket, { [`src/${ticket}.ts`]: `${world.newId()}\n` });

const faulty: Act = ({ forks, random }, owner, ticket) =>
  forks.offer(owner, ticket, { [`src/${ticket}.ts`]: random.pick([BUG, BUG, CLASH, DRAFT, LINT, LINT, SECRET]) });

const copied: Act = ({ forks, random }, owner, ticket) => {
  const theirs = random.pick(forks.owners.flatMap((other) => [...forks.branchesOf(other).values()]));
  if (theirs) forks.offerCommit(owner, ticket, theirs);
};

const ACTS: Act[] = [
  ...[good, good, good, good, faulty, faulty, faulty, copied, copied],
  ({ forks, random }, owner, ticket) => forks.offer(owner, ticket, { [random.pick(FORBIDDEN)]: "Mine.\n" }),
  ({ forks }, owner, ticket) => forks.offer(owner, ticket, { [WORKFLOW]: `${owner}\n` }),
  // As in a new fork, which has copies of the project's branches.
  ({ forks, remote }, owner, _, branch) => forks.move(owner, branch, remote.tip(branch) ?? null, owner),
  ({ forks }, owner, _, branch) => forks.move(owner, branch, null, owner),
  ({ people }, owner, _, branch) => people.close(`${owner}:${branch}`),
  ({ people }, owner, _, branch) => people.requestChanges(`${owner}:${branch}`, "Rename it."),
  ({ forks, random }, owner) => forks.deny(...random.some([owner], 0.6)),
  ({ forks, random, time }, owner) => {
    forks.offline.add(owner);
    time.after(random.between(1, 60) * SECOND, () => forks.offline.delete(owner));
  },
  ({ forks, random }) => {
    forks.hasSandbox = random.chance(0.5);
  },
];

/** One thing that the owner of a fork, or a maintainer, might do about any ticket. */
export function contribute(world: World): void {
  const { random, epic, forks } = world;
  if (isOver(epic) || !world.remote.tip(world.branch)) return;
  const tickets = [...epic.tickets.values()];
  const open = tickets.filter(({ end }) => !end);
  const ticket = random.pick(open.length > 0 && random.chance(0.9) ? open : tickets);
  if (ticket) random.pick(ACTS)(world, random.pick(forks.owners), ticket.id, `ticket/${world.focus}/${ticket.id}`);
}
