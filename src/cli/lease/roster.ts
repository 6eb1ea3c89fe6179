import { type Command, Option } from "commander";
import { DroverError } from "../../errors.js";
import { withoutCredentials } from "../../git/git.js";
import { promotable } from "../../leases/promotion.js";
import {
  MEMBER_STATUSES,
  type Member,
  memberOf,
  ownerOf,
  type Quota,
  sameOwner,
  TRUST_TIERS,
} from "../../leases/rules/roster.js";
import type { Settings, SettingsChange } from "../../leases/rules/settings.js";
import { limit, orNull } from "../options.js";
import { example, printResult } from "../output.js";
import { withLeases } from "./store.js";

type MemberOptions = Partial<Omit<Member, "agent">> & { fork?: string };
type QuotaOptions = { [Name in keyof Quota]?: number | "none" };

export function register(lease: Command): void {
  const roster = lease
    .command("roster")
    .description("say who may hold leases, and how many")
    .addHelpText("after", example("drover lease roster list"));
  const editing = (usage: string, description: string, sample: string): Command =>
    roster
      .command(usage)
      .description(description)
      .requiredOption("--reason <text>", "why, for the history")
      .addHelpText("after", example(`drover lease roster ${sample}`));

  withMemberOptions(
    editing("add <agent>", "list an agent", 'add ada-1 --owner ada --public-key 7Qx… --reason "asked to join"'),
  ).action(edit<MemberOptions>(add));
  withMemberOptions(editing("set <agent>", "change an agent", 'set ada-1 --tier trusted --reason "three merged"'))
    .addOption(new Option("--status <status>", "whether it may act").choices(MEMBER_STATUSES))
    .action(edit<MemberOptions>(set));
  editing("revoke <agent>", "end the use of an agent and its key", 'revoke ada-1 --reason "the key leaked"').action(
    edit((settings, agent) => set(settings, agent, { status: "revoked" })),
  );
  editing(
    "quota <owner>",
    "override an owner's quotas; with no limits, go back to the tier's",
    'quota ada --live-leases 3 --reason "a sprint"',
  )
    .option("--live-leases <n>", "a number, or none", limit(0))
    .option("--open-pull-requests <n>", "a number, or none", limit(0))
    .option("--claims-per-hour <n>", "a number, or none", limit(0))
    .option("--failures-per-hour <n>", "how many bring a cooldown; none lifts it", limit(1))
    .action(edit<QuotaOptions>(override));
  editing("deny <name>", "put an agent or an owner on the denylist", 'deny mallory --reason "spam"').action(
    edit(({ denylist }, name) => ({ denylist: [...new Set([...denylist, name])] })),
  );
  editing("allow <name>", "take a name off the denylist", 'allow mallory --reason "a mistake"').action(
    edit(({ denylist }, name) => ({ denylist: denylist.filter((entry) => !sameOwner(entry, name)) })),
  );
  roster
    .command("list")
    .description("show the roster, and who has earned a promotion")
    .addHelpText("after", example("drover lease roster list"))
    .action(async (_options: unknown, command: Command) => {
      await withLeases(command, async (leases) => {
        const settings = await leases.settings();
        printRoster(command, settings, await promotable(settings.roster, leases));
      });
    });
}

function withMemberOptions(command: Command): Command {
  return command
    .option("--owner <owner>", "its person's account on the forge; quotas count per owner")
    .option("--public-key <key>", "as `lease keygen` printed it")
    .addOption(new Option("--tier <tier>", "how far it is trusted (at first: trial)").choices(TRUST_TIERS))
    .option("--fork <url>", "the owner's fork, where the sequencer looks for requests");
}

/** An action that works out a change from the settings, and makes it only if they are still the same. */
function edit<Options>(
  changeOf: (settings: Settings, name: string, options: Options) => SettingsChange,
): (name: string, options: Options & { reason: string }, command: Command) => Promise<void> {
  return (name, options, command) =>
    withLeases(command, async (leases) => {
      const before = await leases.settings();
      const change = { ...changeOf(before, name, options), ifRevision: before.revision };
      printRoster(command, await leases.configure(change, options.reason));
    });
}

function add(settings: Settings, agent: string, options: MemberOptions): SettingsChange {
  const { owner } = options;
  if (owner === undefined) throw new DroverError("usage", "An agent needs an owner.", "Name one with --owner.");
  if (memberOf(settings.roster, agent)) {
    throw new DroverError("usage", `${agent} is already on the roster.`, "Change it with `drover lease roster set`.");
  }
  return revised(settings, { agent, owner, tier: "trial", status: "active" }, options);
}

function set(settings: Settings, agent: string, options: MemberOptions): SettingsChange {
  const member = memberOf(settings.roster, agent);
  if (member) return revised(settings, member, options);
  throw new DroverError("usage", `${agent} is not on the roster.`, "List it with `drover lease roster add`.");
}

function revised({ roster }: Settings, old: Member, options: MemberOptions): SettingsChange {
  const { owner = old.owner, publicKey = old.publicKey, tier = old.tier, status = old.status, fork } = options;
  if (fork !== undefined && withoutCredentials(fork) !== fork) {
    const message = "The fork's URL holds a user or a password, which the store's history would show to everyone.";
    throw new DroverError("usage", message, "Leave it out, and let a git credential helper supply it.");
  }
  const member = { agent: old.agent, owner, publicKey, tier, status };
  return fork === undefined ? { member } : { member, owner: { name: owner, ...ownerOf(roster, owner), fork } };
}

function override({ roster }: Settings, name: string, options: QuotaOptions): SettingsChange {
  if (!roster) {
    const message = "There is no roster, and one that held only this quota would deny every agent.";
    throw new DroverError("usage", message, "List the agents first, with `drover lease roster add`.");
  }
  const quota = {
    liveLeases: orNull(options.liveLeases),
    openPullRequests: orNull(options.openPullRequests),
    claimsPerHour: orNull(options.claimsPerHour),
    failuresPerHour: orNull(options.failuresPerHour),
  };
  return { owner: { name, ...ownerOf(roster, name), quota } };
}

function printRoster(command: Command, { roster, denylist, paused }: Settings, promote: string[] = []): void {
  const { members = [], owners = [] } = roster ?? {};
  const lines = [
    ...members.map(({ agent, owner, tier, status }) => `${agent}  of ${owner}  ${tier}  ${status}`),
    ...owners.flatMap(({ name, fork }) => (fork ? `Fork of ${name}: ${fork}` : [])),
    ...owners.flatMap(({ name, quota = {} }) =>
      Object.entries(quota).map(([measure, most]) => `Quota of ${name}: ${measure} ${most ?? "without limit"}`),
    ),
    ...(denylist.length > 0 ? [`Denylist: ${denylist.join(", ")}`] : []),
    ...promote.map((agent) => `${agent} has had three units merged. Consider the tier trusted.`),
  ];
  printResult(command, { members, owners, denylist, paused, promote }, lines.join("\n") || "There is no roster.");
}
