import { TIERS } from "../../src/agents/roles.js";
import { ticketUnit } from "../../src/epic/model/names.js";
import { isOver, unfinished } from "../../src/epic/model/state.js";
import { stopsWork } from "../../src/epic/rules/guards.js";
import type { Wait } from "../../src/epic/views/waits.js";
import { MAIN, SPARE } from "./agents.js";
import { BUG, CLASH, whyRed } from "./code.js";
import type { Commit } from "./git.js";
import { SECOND, type World } from "./world.js";

/** `ticket` is an unfinished ticket, and `branch` is its branch. */
type Act = (world: World, ticket: string, branch: string) => unknown;

const ON_TICKETS: Act[] = [
  ({ people }, ticket) => people.command({ command: "hold", ticket }),
  ({ people }, ticket) => people.command({ command: "cancel", ticket }),
  (world, ticket) =>
    world.ticket(ticket).objections.some(stopsWork) && world.people.command({ command: "allow", ticket }),
  ({ people }, ticket) => people.command({ command: "unblock", ticket, note: "Try this." }),
  (world, ticket) => world.people.command({ command: "tell", ticket, text: `Mind ${world.newId()}.` }),
  (world, ticket) => world.people.command({ command: "tell", ticket, text: `Mind ${world.newId()}.`, now: true }),
  ({ people }, ticket) => people.command({ command: "take", ticket }),
  (world, ticket) => {
    const path = `docs/epics/${world.focus}/${ticket}.spec.md`;
    if (world.remote.tip(world.branch)?.tree[path]) world.people.push(world.branch, { [path]: `${world.newId()}\n` });
  },
  (world, ticket) => edit(world, ticket, { description: `Do it as ${world.newId()} says.` }),
  (world, ticket) => edit(world, ticket, { labels: [world.random.pick(LABELS)] }),
  (world, ticket) => edit(world, ticket, { state: "cancelled" }),
  (world, ticket) => edit(world, ticket, { blockedBy: [world.random.pick([...world.epic.tickets.keys(), "T99"])] }),
  (world, ticket, branch) => world.people.push(branch, { [`src/${ticket}.ts`]: `${world.newId()}\n` }),
  ({ people }, _, branch) => people.move(branch, null),
  ({ people, branch: epicBranch }, _, branch) => people.merge(branch, epicBranch),
  ({ people, branch: epicBranch }, ticket, branch) =>
    people.merge(branch, epicBranch, { squash: true, message: `Drover-Ticket: ${ticket}` }),
  ({ people }, _, branch) => people.requestChanges(branch, "Rename it."),
  ({ people }, _, branch) => people.close(branch),
  ({ leases, epic }, ticket) => leases.acquire({ unit: ticketUnit(epic, ticket), agent: "ann", ttlMs: 60 * SECOND }),
];

/** `ticket` is a merged ticket. */
const ON_MERGED_TICKETS: ((world: World, ticket: string, merge: Commit) => unknown)[] = [
  ({ people }, ticket) => people.command({ command: "revert", ticket }),
  ({ people }, ticket) => people.command({ command: "revert", ticket }),
  ({ people }, _, merge) => people.revert(merge),
  ({ people, branch: epicBranch }, _, merge) => people.revert(merge, epicBranch, "Take it out"),
];

const LABELS = ["hold", "hotfix", "ready-to-implement", "needs-human-spec"];

const ON_THE_EPIC: ((world: World) => unknown)[] = [
  ({ people }) => people.command({ command: "pause" }),
  ({ people }) => people.command({ command: "revise", text: "Do one more thing." }),
  ({ people, epic }) => people.edit({ [`N${epic.tickets.size}`]: [] }),
  ({ people }) => {
    for (const { id, state } of people.tracked().tickets)
      if (state !== "open") people.edit({ [id]: { state: "open" } });
  },
  (world) => world.people.push(world.branch, { "README.md": `${world.newId()}\n` }),
  (world) => world.people.push(world.branch, { "notes.md": `${world.newId()}\n` }),
  (world) => world.people.push("main", { [world.random.pick(["README.md", "src/T1.ts"])]: `${world.newId()}\n` }),
  ({ people }) => people.push("main", { "server.ts": CLASH }),
  ({ people, random, branch: epicBranch }) =>
    people.push(random.pick([epicBranch, epicBranch, "main"]), { "broken.ts": BUG }),
  (world) => {
    world.config = { ...world.config, verify: `verify ${world.newId()}` };
  },
  ({ people, branch: epicBranch }) => people.requestChanges(epicBranch, "Rename it."),
  ({ people, referee, random, focus, branch }) => {
    const last = referee.merges(focus).at(-1);
    if (last) people.move(branch, random.chance(0.7) ? last.parents[0] : null);
  },
  (world) => {
    const files = Object.keys(world.remote.tip(world.branch)?.tree ?? {}).filter((file) => file !== "README.md");
    if (files.length > 0) world.people.purge(world.random.pick(files));
  },
];

const ON_THE_MACHINERY: ((world: World) => unknown)[] = [
  (world) => world.outage(world.random.pick(["remote", "leases", "forge"]), world.random.between(1, 100) * SECOND),
  ({ agents, random }) =>
    agents.limit(random.pick([...TIERS, MAIN, MAIN, SPARE]), random.between(5, 90) * SECOND, random.chance(0.5)),
  (world) => {
    const process = world.random.pick(world.processes.filter(({ alive }) => alive));
    if (!process) return;
    if (world.random.chance(0.3)) process.memoryBytes = Number.POSITIVE_INFINITY;
    else process.whenAwake(() => process.interrupt.abort());
  },
];

function edit({ people }: World, ticket: string, change: object): void {
  if (people.tracked().tickets.some(({ id }) => id === ticket)) people.edit({ [ticket]: change });
}

/** One thing that a person might do, at a bad moment. */
export function meddle(world: World): void {
  const { random, epic } = world;
  if (isOver(epic)) return;
  const open = unfinished(epic);
  const busy = open.filter(({ running }) => running);
  const ticket = random.pick(busy.length > 0 && random.chance(0.7) ? busy : open);
  const merged = random.pick(
    [...epic.tickets.values()].filter(({ mergeSha, corrective }) => mergeSha && !corrective?.reverts),
  );
  if (merged && random.chance(0.2))
    random.pick(ON_MERGED_TICKETS)(world, merged.id, world.git.get(merged.mergeSha as string));
  else if (ticket && random.chance(0.6))
    random.pick(ON_TICKETS)(world, ticket.id, `ticket/${world.focus}/${ticket.id}`);
  else random.pick(ON_THE_EPIC)(world);
}

export function disrupt(world: World): void {
  world.random.pick(ON_THE_MACHINERY)(world);
}

function review({ people, random, branch: epicBranch }: World, branch: string): void {
  const impatient = random.chance(0.08);
  if (impatient) people.merge(branch, epicBranch, { squash: true });
  else if (random.chance(0.08)) people.requestChanges(branch, "Rename it.");
  else people.approve(branch);
}

function handBack(world: World, ticket: string): void {
  const { people, random } = world;
  if (random.chance(0.8))
    people.push(`ticket/${world.focus}/${ticket}`, { [`src/${ticket}.ts`]: `${world.newId()}\n` });
  people.command({ command: "hand-back", ticket, unfinished: random.chance(0.2) });
}

/** A person does what the wait asks for. */
export function attend(world: World, { kind, ticket, sha, why, command }: Omit<Wait, "key">): void {
  const { people, random, remote } = world;
  if (kind === "ruling") people.rule(sha as string, random.pick(["approve", "reject", "redirect:Keep the old name."]));
  else if (kind === "paused") people.command({ command: "resume" });
  else if (kind === "budget") world.config = { ...world.config, budget: { runs: 100_000 } };
  else if (kind === "taken") handBack(world, ticket as string);
  else if (kind === "review") {
    review(world, `ticket/${world.focus}/${ticket}`);
    for (const owner of world.forks.owners) people.approve(`${owner}:ticket/${world.focus}/${ticket}`);
  } else if (kind === "guard") people.command({ command: random.pick(["allow", "unblock"]), ticket: ticket as string });
  else if (kind === "questions") people.command({ command: "answer", ticket: ticket as string, text: "The first." });
  else if (why.includes("Cancel this revert")) people.command({ command: "cancel", ticket: ticket as string });
  else if (command.startsWith("drover unblock")) people.command({ command: "unblock", ticket });
  else if (command.startsWith("drover sync")) edit(world, ticket as string, { labels: [], blockedBy: [] });
  else if (command.endsWith("--take-over")) world.start({ takeOver: true });
  else if (kind === "environment") {
    const branch = remote.tips.has(world.branch) ? world.branch : "main";
    if (whyRed(world.tip(branch).tree)) people.mend(branch);
  }
}
