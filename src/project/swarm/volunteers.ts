import { DroverError } from "../../errors.js";
import { withoutCredentials } from "../../git/git.js";
import { repositoryName } from "../../git/same-repository.js";
import { checkedId } from "../../leases/requests.js";
import { memberOf, membersOf, ownerOf, type Roster, withEntries } from "../../leases/rules/roster.js";
import type { Settings, SettingsChange } from "../../leases/rules/settings.js";
import { absoluteUrl } from "../../leases/stores/git/location.js";
import { commandLine } from "../../words.js";

export interface Volunteer {
  name: string;
  fork: string;
}

/** Reads `URL` or `NAME=URL`. Without a name, the volunteer is the account that the URL has before the repository. */
export function volunteerFrom(given: string, directory: string, projectUrl: string): Volunteer {
  const [, named, url = given.trim()] = /^([^/:=]+?)\s*=\s*(.*)$/s.exec(given.trim()) ?? [];
  const refuse = (why: string, hint: string): never => {
    throw new DroverError("usage", `--volunteer "${withoutCredentials(given).slice(0, 200)}" ${why}`, hint);
  };
  if (!/^[^-\s\p{Cc}][^\p{Cc}]*$/u.test(url) || !/[/:]/.test(url))
    refuse("is not the address of a fork.", "Give its git URL, such as https://github.com/ada/project.git.");
  if (withoutCredentials(url) !== url)
    refuse("holds a user or a password, which the roster would show to everyone.", "Leave it out.");
  const fork = absoluteUrl(url, directory);
  if (repositoryName(fork) === repositoryName(projectUrl))
    refuse("is this project's own remote.", "Give the URL of the volunteer's fork.");
  const name = named ?? /([^/:]+)\/[^/]+\/*$/.exec(fork.replace(/^\w+:\/\/[^/]*/, ""))?.[1];
  return { name: checkedId("owner", name ?? refuse("names no account.", "Write it as NAME=URL.")), fork };
}

/** The changes that list each volunteer. An entry that is there stays as it is, even a revoked one. */
export function listings(listed: Roster | null, volunteers: Volunteer[]): SettingsChange[] {
  let roster = listed;
  return volunteers.flatMap((volunteer) => {
    const change = listing(roster, volunteer);
    if (!change.member && !change.owner) return [];
    roster = withEntries(roster, change.member, change.owner);
    return change;
  });
}

function listing(roster: Roster | null, { name, fork }: Volunteer): SettingsChange {
  const owner = ownerOf(roster, name);
  const members = membersOf(roster, name);
  const rename = `If this is someone else, give them another name: --volunteer NAME=${fork}`;
  if (members.some(({ tier }) => tier === "operator") || (members.length === 0 && memberOf(roster, name)))
    throw new DroverError("usage", `The roster has the name ${name} for an operator, or another's agent.`, rename);
  // A second name would double the fork's quota, and get it past a revocation.
  const namesake = roster?.owners.find((one) => one.fork && repositoryName(one.fork) === repositoryName(fork));
  if (namesake && owner?.fork === undefined) {
    const hint = `Leave it out, or write: --volunteer ${commandLine(`${namesake.name}=${fork}`)}`;
    throw new DroverError("usage", `The roster already has this fork, for ${namesake.name}: ${fork}`, hint);
  }
  if (owner?.fork !== undefined && repositoryName(owner.fork) !== repositoryName(fork)) {
    const agent = members[0]?.agent ?? name;
    const move = commandLine("drover", "lease", "roster", "set", agent, "--fork", fork, "--reason", "a new fork");
    const hint = `${rename}\nIf their fork has moved: ${move}`;
    throw new DroverError("usage", `The roster has another fork for ${name}: ${owner.fork}`, hint);
  }
  return {
    ...(members.length === 0 && { member: { agent: name, owner: name, tier: "trial", status: "active" } }),
    ...(owner?.fork === undefined && { owner: { name, ...owner, fork } }),
  };
}

/** The changes that bring an earlier store's roster, denylist and pause to a new one. */
export function carriedOver(
  earlier: Settings,
  { roster, denylist }: Pick<Settings, "roster" | "denylist">,
): SettingsChange[] {
  const { members = [], owners = [] } = earlier.roster ?? {};
  const denied = earlier.denylist.filter((name) => !denylist.includes(name));
  return [
    ...(denied.length > 0 ? [{ denylist: [...denylist, ...denied] }] : []),
    ...members.flatMap((member) => (memberOf(roster, member.agent) ? [] : { member })),
    ...owners.flatMap((owner) => (ownerOf(roster, owner.name) ? [] : { owner })),
    ...(earlier.paused ? [{ paused: true }] : []),
  ];
}

/** Those who may still volunteer. */
export function volunteersOn(roster: Roster | null): Volunteer[] {
  const isOut = (name: string): boolean => {
    const members = membersOf(roster, name);
    return members.length > 0 && members.every(({ status }) => status === "revoked");
  };
  return (roster?.owners ?? []).flatMap(({ name, fork }) => (fork === undefined || isOut(name) ? [] : { name, fork }));
}
