import { reach } from "../../adapters/clone/fork-fetches.js";
import { forgeOfOffers } from "../../driver/forks/submissions.js";
import { DroverError, messageOf } from "../../errors.js";
import { repositoryName } from "../../git/same-repository.js";
import { isPrivate, takesSignatures } from "../../leases/addresses.js";
import { identityPath, keepIdentity } from "../../leases/kept-identity.js";
import { awaitingKeys, membersOf } from "../../leases/rules/roster.js";
import type { Settings } from "../../leases/rules/settings.js";
import type { Context } from "../context.js";
import { leaseSettings } from "../lease-settings.js";
import { demandListedKey, welcomeOf } from "./welcome.js";

interface Joined {
  /** The volunteer's name to the driver, where the roster can be read. */
  owner?: string;
  /** It has made an identity, which a context must be opened again to use. */
  hasNewKey: boolean;
  /** What the volunteer should know before they pay for any work. */
  notes: string[];
}

/** Checks that the lease store will give a remote worker leases. */
export async function joinAsWorker(context: Context): Promise<void> {
  const settings = takesSignatures(context.config.leases) ? await leaseSettings(context) : undefined;
  if (settings?.roster) demandListedKey(settings.roster, context.store.identity);
}

/** Checks that work on the fork would reach the driver. With `forks.enrol`, it also makes the volunteer's key and offers it. */
export async function joinAsVolunteer(context: Context): Promise<Joined> {
  const { config, store } = context;
  const fork = await usableFork(context);
  // A store that cannot be read proves nothing.
  const settings = isPrivate(config.leases) ? undefined : await leaseSettings(context);
  if (!settings) return { hasNewKey: false, notes: [] };
  const opensPullRequests = forgeOfOffers(context) !== undefined;
  const { owner, isListed, warnings } = welcomeOf(settings, { fork, opensPullRequests });
  const joined = { owner, hasNewKey: false, notes: warnings };
  if (!takesSignatures(config.leases) || !settings.roster) return joined;

  const notes = isListed && config.forks.enrol ? await enrol(context, settings, owner, fork) : undefined;
  if (notes) return { owner, hasNewKey: !store.identity, notes: [...warnings, ...notes] };
  // With a key made here, the remedy for one that was lost is a single command.
  const [keyed] = config.forks.enrol ? membersOf(settings.roster, owner).filter(({ publicKey }) => publicKey) : [];
  const identity = store.identity ?? (keyed && (await keepIdentity(config.leases, store, keyed.agent)));
  if (identity) demandListedKey(settings.roster, identity, owner);
  else warnings.push("Warning: with no key in DROVER_IDENTITY you get no lease, so others may build the same ticket.");
  return joined;
}

async function usableFork({ clone, store }: Context): Promise<string> {
  const { fork } = store;
  // A fork holds at best a stale copy of the journal, and a volunteer's push would replace the project's own branch.
  if (!fork || [clone.url, store.remote.url].some((url) => repositoryName(url) === repositoryName(fork))) {
    const hint = "Clone the project itself, and give --fork the URL of your fork.";
    throw new DroverError("usage", "--fork must name another repository than this clone's remote.", hint);
  }
  const trial = ["push", "--dry-run", "--no-verify", "--end-of-options", fork, ":refs/heads/drover/trial/push"];
  await reach({ git: clone.online, url: fork }, trial).catch((cause: unknown) => {
    const hint = "Give --fork a URL to which `git push` works with no prompt, such as your fork's ssh one.";
    throw new DroverError("unavailable", messageOf(cause), hint, { cause });
  });
  return fork;
}

/** Offers the key, if the roster awaits it. It gives what to tell, or undefined if no key is awaited. */
async function enrol(context: Context, settings: Settings, owner: string, fork: string): Promise<string[] | undefined> {
  const { config, store, ports } = context;
  const { roster, storeId } = settings;
  const awaited = membersOf(roster, owner).filter(({ agent }) =>
    awaitingKeys(roster).some((one) => one.agent === agent),
  );
  const member = awaited.find(({ agent }) => !store.identity || store.identity.agent === agent);
  if (!member) return undefined;
  const identity = store.identity ?? (await keepIdentity(config.leases, store, member.agent));
  const { publishKey } = await import("../../leases/enrolment.js");
  await publishKey(fork, storeId, identity, ports.clock.now());
  const file = identityPath(config.leases, store);
  return store.identity
    ? []
    : [`You are ${identity.agent}. Your key is in ${file}, and its public half is on your fork.`];
}
