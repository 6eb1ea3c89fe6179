import { REPOSITORY_VARIABLES } from "../git/settings.js";
import { SERVICE_LOGINS, SERVICE_SECRETS } from "../hosting/services.js";

export type Environment = Record<string, string | undefined>;

/** Drover's credentials for trackers, forges and lease stores. */
export const OWN_SECRETS = new RegExp(
  `^(${SERVICE_SECRETS.join("|")}|ACTIONS_\\w+_TOKEN|CI_(JOB_TOKEN|JOB_JWT\\w*|REPOSITORY_URL|\\w+_PASSWORD)|PGPASSWORD|DROVER_(\\w+_)?(KEY|TOKEN|SECRET))$`,
);

const WITHHELD = [
  OWN_SECRETS,
  new RegExp(`^(${SERVICE_LOGINS.join("|")})$`),
  REPOSITORY_VARIABLES,
  // These lead to credentials, or hold them inside an address or a header.
  /^(DROVER_(IDENTITY|STORE)|GIT_ASKPASS|GIT_CONFIG_(PARAMETERS|COUNT|KEY_\d+|VALUE_\d+))$/,
  // These describe a lease or an assignment of Drover's own caller.
  /^DROVER_(UNIT|FENCE|ROLE|EPIC|TICKET|TIER|MODEL|RESULT|SCHEMA|ARTIFACT|CHECK)$/,
];

const BARE = /^(PATH|HOME|LANG|LC_[A-Z]+|TZ|TERM|CI|DROVER_MARK_\w+)$/;

/** What a worker inherits from Drover's environment. Untrusted code gets only the bare names, and those that it `needs`. */
export function inheritedBy(own: Environment, untrusted: boolean, needs?: (name: string) => boolean): Environment {
  const passes = (name: string): boolean =>
    !WITHHELD.some((names) => names.test(name)) && (!untrusted || BARE.test(name) || needs?.(name) === true);
  return Object.fromEntries(Object.entries(own).filter(([name]) => passes(name)));
}
