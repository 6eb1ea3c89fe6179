import { forgeOfOffers } from "../../driver/forks/submissions.js";
import { DroverError } from "../../errors.js";
import { withoutCredentials } from "../../git/git.js";
import { repositoryName } from "../../git/same-repository.js";
import { isPrivate, takesSignatures } from "../../leases/addresses.js";
import { identityPath, keepIdentity } from "../../leases/kept-identity.js";
import { awaitingKeys, membersOf, type Owner, type Roster, takesForks } from "../../leases/rules/roster.js";
import type { Settings } from "../../leases/rules/settings.js";
import { absoluteUrl } from "../../leases/stores/git/location.js";
import { commandLine } from "../../words.js";
import type { Context } from "../context.js";
import { leaseSettings } from "../lease-settings.js";

interface Joined {
  /** It has made an identity, which a context must be opened again to use. */
  hasNewKey: boolean;
  /** What the volunteer should know before they pay for any work. */
  notes: string[];
}

/** Checks that the driver will read the fork. With `forks.enrol`, it also makes the volunteer's key and offers it. */
export async function join(context: Context, fork: string): Promise<Joined> {
  const { config, store } = context;
  // A store that cannot be read proves nothing.
  const settings = isPrivate(config.leases) ? undefined : await leaseSettings(context);
  if (!settings) return { hasNewKey: false, notes: [] };
  const remedy = commandLine("drover", "swarm", "init", "--volunteer", withoutCredentials(fork));
  if (!takesForks(settings)) {
    const hint = `Ask a maintainer to run: ${remedy}`;
    throw new DroverError("denied", "This project takes no work from forks: its roster lists none.", hint);
  }
  const nameOf = (url: string): string => repositoryName(url, store.directory);
  const owner = settings.roster?.owners.find((one) => one.fork && nameOf(one.fork) === nameOf(store.fork ?? fork));
  if (owner && config.forks.enrol && takesSignatures(config.leases)) return enrol(context, settings, owner, fork);
  // On a hosted forge the driver reads pull requests, whoever opened them.
  if (owner || forgeOfOffers(context)) return { hasNewKey: false, notes: [] };
  const note = `Warning: the roster has no fork at this address, and the driver reads no others. Unless it is listed under another, your work will wait until a maintainer runs: ${remedy}`;
  return { hasNewKey: false, notes: [note] };
}

async function enrol(context: Context, { roster, storeId }: Settings, owner: Owner, fork: string): Promise<Joined> {
  const { config, store, ports } = context;
  const members = membersOf(roster, owner.name).filter(({ tier }) => tier !== "operator");
  const [member] = [...members.filter(({ agent }) => isAwaited(roster, agent)), ...members];
  if (!member) return { hasNewKey: false, notes: [] };
  const identity = store.identity ?? (await keepIdentity(config.leases, store, member.agent));
  const file = identityPath(config.leases, store);
  const { agent, publicKey } = identity;
  if (isAwaited(roster, agent)) {
    const { publishKey } = await import("../../leases/enrolment.js");
    await publishKey(store.fork ?? absoluteUrl(fork, store.directory), storeId, identity, ports.clock.now());
  } else if (members.some((one) => one.agent === agent && one.publicKey && one.publicKey !== publicKey)) {
    const set = ["drover", "lease", "roster", "set", agent, "--public-key", publicKey, "--reason", "a new key"];
    throw new DroverError(
      "denied",
      `The roster has another key for ${agent} than the one in ${file}.`,
      `Copy that file from the machine on which you first volunteered. Or ask a maintainer to run: ${commandLine(...set)}`,
    );
  }
  const notes = store.identity
    ? []
    : [`You are ${agent}. Your key is in ${file}, and its public half is on your fork.`];
  return { hasNewKey: !store.identity, notes };
}

function isAwaited(roster: Roster | null, agent: string): boolean {
  return awaitingKeys(roster).some((one) => one.agent === agent);
}
