import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { type Clock, systemClock } from "../clock.js";
import { DroverError } from "../errors.js";
import type { RemoteAddress } from "../git/checkout.js";
import type { Committer } from "../git/committer.js";
import { type Identity, readIdentity } from "./identity.js";
import { configureCommand } from "./requests.js";
import { initialSettings, type Settings, type SettingsChange } from "./rules/settings.js";
import type { StoreOptions } from "./store.js";

export const DEFAULT_TIMEOUT_MS = 15_000;

export interface OpenOptions {
  /** Make the store if there is none, with these settings or the defaults. One that exists keeps its own. */
  create?: boolean | SettingsChange;
  /** What relative paths start from, and where the address `git` finds its repository. Default: the current one. */
  directory?: string;
  /** What the address `git` means. Default: the remote that drover.yaml names, else that repository's own. */
  remote?: RemoteAddress;
  /** Whose commits a git store's are, and the rules for them. Default: as git is set up in `directory`. */
  committer?: Committer;
  /** Where git stores keep their cache. Default: Drover's state directory. */
  stateDirectory?: string;
  /** Signs requests to a service or a signed log. Default: the identity file that `DROVER_IDENTITY` names. */
  identity?: Identity;
  /** Where a volunteer pushes requests for a signed log. Default: the fork that the roster has for its owner. */
  fork?: string;
  /** How long to wait for one answer from the store. Default: 15 s. */
  timeoutMs?: number;
  clock?: Clock;
}

export async function withDefaults(options: OpenOptions): Promise<StoreOptions> {
  const { create, timeoutMs = DEFAULT_TIMEOUT_MS, clock = systemClock } = options;
  const directory = resolve(options.directory ?? ".");
  const keyFile = process.env.DROVER_IDENTITY;
  const identity = options.identity ?? (keyFile ? await readIdentity(keyFile) : undefined);
  return { ...options, create: create ? await newSettings(create) : undefined, directory, identity, timeoutMs, clock };
}

async function newSettings(wanted: true | SettingsChange): Promise<Settings> {
  const change = wanted === true ? {} : (await configureCommand(wanted, "init")).change;
  const settings = initialSettings(randomBytes(12).toString("hex"), change);
  if (settings.minTtlMs <= settings.maxTtlMs) return settings;
  throw new DroverError("usage", "The shortest TTL would be above the longest.", "Lower it, or raise the longest.");
}
