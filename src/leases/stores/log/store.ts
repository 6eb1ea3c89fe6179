import { DroverError } from "../../../errors.js";
import { type RemoteAddress, remoteAt } from "../../../git/checkout.js";
import { isSignedLog } from "../../addresses.js";
import { type Identity, newIdentity, signCommand } from "../../identity.js";
import { type Answer, type Answers, isRead, type LeaseCommand } from "../../rules/commands.js";
import { HOUR_MS } from "../../rules/policy.js";
import { memberOf, volunteerOf } from "../../rules/roster.js";
import { changed, type Settings } from "../../rules/settings.js";
import type { Store, StoreOptions } from "../../store.js";
import { absoluteUrl, locate } from "../git/location.js";
import { GitStore, rootOf } from "../git/store.js";
import { mailboxAt, type SignedCommand, withMailbox } from "./mailbox.js";
import { LogNotary } from "./notary.js";
import { Volunteer } from "./volunteer.js";

/** The git store on one branch, with every request and every entry signed. */
export async function openStore(address: string, options: StoreOptions): Promise<Store> {
  // Without a roster a signature shows only that an entry is intact, so any key will do.
  const identity = options.identity ?? newIdentity("anonymous");
  const log = await openLog(address, options, identity);
  let known: Promise<Settings> | undefined;

  async function submit(command: LeaseCommand): Promise<unknown> {
    if (isRead(command)) return log.submit(command);
    if (command.op === "configure") demandOneShard(command.change.shards);
    known ??= log.submit({ op: "settings" }).then(({ settings }) => settings);
    const settings = await known.catch((error: unknown) => {
      known = undefined;
      throw error;
    });
    if (typeof command.proof === "object") return log.submit(command);
    // A stranger's command that came unsigned must not get this writer's authority.
    if (settings.roster && (command.proof || !options.identity)) return log.submit({ ...command, proof: "unsigned" });
    const signer = command.proof ? newIdentity("anonymous") : identity;
    const sign = (each: LeaseCommand): SignedCommand =>
      signCommand(each, signer, { storeId: settings.storeId, deadline: options.clock.now() + HOUR_MS });
    const fork = forkOf(settings, identity, options);
    if (!fork) return unlessResent(await log.submit(sign(command)));
    const mailbox = mailboxAt(fork, settings.storeId, identity.agent);
    return withMailbox(mailbox, options.timeoutMs, (branches) =>
      new Volunteer(log, branches, sign, options).ask(command),
    );
  }

  return {
    submit: <C extends LeaseCommand>(command: C) => submit(command) as Promise<Answers[C["op"]]>,
    history: (range) => log.history(range),
    contention: (since) => log.contention(since),
    close: () => log.close(),
  };
}

/** A request that was signed just now can be a replay only if a push of it landed unheard. So it was not denied. */
function unlessResent(answer: Answer): Answer {
  if (!("reason" in answer) || answer.reason !== "replayed") return answer;
  const message = "The signed log took the request, but its answer was lost.";
  throw new DroverError("unavailable", message, "Send the same request again.");
}

export async function openLog(address: string, options: StoreOptions, identity: Identity): Promise<GitStore> {
  if (!isSignedLog(address)) {
    throw new DroverError(
      "usage",
      "That store is not a signed log.",
      'Name one with --store log+URL, or with "leases" in drover.yaml.',
    );
  }
  const location = await locate(address, "drover/log", options);
  demandOneShard(options.create?.shards);
  const create = options.create && withFounder(options.create, options.identity);
  return new GitStore(location, { ...options, create }, new LogNotary(rootOf(location, options), identity)).opened();
}

/** Whoever makes a log with a key of their own is its first operator. */
function withFounder(settings: Settings, founder: Identity | undefined): Settings {
  if (!founder || memberOf(settings.roster, founder.agent)) return settings;
  const { agent, publicKey } = founder;
  return changed(settings, { member: { agent, owner: agent, publicKey, tier: "operator", status: "active" } });
}

function forkOf({ roster }: Settings, { agent }: Identity, options: StoreOptions): RemoteAddress | undefined {
  const listed = volunteerOf(roster, agent)?.fork;
  return listed === undefined ? undefined : remoteAt(absoluteUrl(options.fork ?? listed, options.directory));
}

function demandOneShard(shards = 1): void {
  if (shards !== 1) throw new DroverError("usage", "A signed log has one shard.", "Leave --shards out.");
}
