import { DroverError } from "../../errors.js";
import { withoutCredentials } from "../../git/git.js";
import { repositoryName } from "../../git/same-repository.js";
import type { Identity } from "../../leases/identity.js";
import { whyNotListed } from "../../leases/operator-key.js";
import { standingOf } from "../../leases/rules/policy.js";
import { memberOf, type Roster, takesForks } from "../../leases/rules/roster.js";
import type { Settings } from "../../leases/rules/settings.js";
import { commandLine } from "../../words.js";

/** What a volunteer brings. `fork` is absolute. */
interface Applicant {
  fork: string;
  /** On a hosted forge the driver reads pull requests, whoever opened them. */
  opensPullRequests: boolean;
}

interface Welcome {
  /** Whose work the driver will take it for. */
  owner: string;
  /** Whether the roster has that owner's fork. */
  isListed: boolean;
  warnings: string[];
}

/** Who the volunteer is to the driver. It throws if the driver would take none of their work. */
export function welcomeOf(settings: Settings, { fork, opensPullRequests }: Applicant): Welcome {
  const ask = `Ask a maintainer to run: ${commandLine("drover", "swarm", "init", "--volunteer", withoutCredentials(fork))}`;
  if (!takesForks(settings))
    throw new DroverError("denied", "This project takes no work from forks: its roster lists none.", ask);
  const sameBy = (nameOf: (url: string) => string): Roster["owners"][number] | undefined =>
    settings.roster?.owners.find((one) => one.fork !== undefined && nameOf(one.fork) === nameOf(fork));
  const exact = sameBy(repositoryName);
  // One server may have several names, such as an alias in ~/.ssh/config.
  const listed = exact ?? sameBy(accountAndName);
  if (!listed && !opensPullRequests) {
    const message = `The roster has no fork at ${withoutCredentials(fork)}, so the driver would never read your work.`;
    const hint = `${ask}\nIf \`drover lease roster list\` has your fork at another address, give --fork that one.`;
    throw new DroverError("denied", message, hint);
  }
  const owner = listed?.name ?? accountAndName(fork).split("/")[0] ?? "";
  const standing = standingOf(settings, { owner });
  if (standing && "outcome" in standing)
    throw new DroverError("denied", `The driver would not take your work: ${standing.detail}`, "Ask a maintainer why.");
  const doubt = `Warning: the driver reads the fork of ${owner} at ${listed?.fork}. Stop if that is not the repository in --fork.`;
  return { owner, isListed: listed !== undefined, warnings: listed && !exact && !opensPullRequests ? [doubt] : [] };
}

function accountAndName(url: string): string {
  return repositoryName(url).split("/").slice(-2).join("/");
}

/** Throws if a store that takes only signed requests would give this machine no lease. `owner` is a volunteer's. */
export function demandListedKey(roster: Roster, identity: Identity | undefined, owner?: string): void {
  const why = whyNotListed(roster, identity);
  if (why) throw new DroverError("denied", `${why} So it would get no lease.`, keyRemedy(roster, identity, owner));
}

function keyRemedy(roster: Roster, identity: Identity | undefined, owner: string | undefined): string {
  const where = owner ? " If `work --fork` made it, it is in ~/.drover/identities on the machine where that ran." : "";
  const ifListed = `If the roster has a key of yours, name its identity file in DROVER_IDENTITY.${where}`;
  if (!identity)
    return `${ifListed}\nOtherwise make one with \`drover lease keygen --agent NAME --out FILE\`, name that, and run this again.`;
  const { agent, publicKey } = identity;
  const member = memberOf(roster, agent);
  if (member?.publicKey === publicKey) return "Ask a maintainer why.";
  // The tier that a new agent gets allows one lease, which is one lane.
  const entry = owner ? ["--owner", owner] : ["--owner", agent, "--tier", "trusted"];
  const change = member ? ["set", agent] : ["add", agent, ...entry];
  const reason = member ? "a new key" : "joined";
  const command = commandLine("drover", "lease", "roster", ...change, "--public-key", publicKey, "--reason", reason);
  return `${ifListed}\nOr ask a maintainer to run: ${command}`;
}
