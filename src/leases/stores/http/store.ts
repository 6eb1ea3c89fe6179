import type { z } from "zod";
import { DroverError } from "../../../errors.js";
import { signCommand } from "../../identity.js";
import { type Answers, isRead, type LeaseCommand } from "../../rules/commands.js";
import { OPERATIONS, REPORTS } from "../../service/api.js";
import type { Store, StoreOptions } from "../../store.js";
import { caller } from "./call.js";
import { Connection, type Request } from "./connection.js";
import { Upgrader } from "./upgrade.js";

/** Also the most by which this clock may be behind the service's. */
const SIGNATURE_LIFE_MS = 10 * 60_000;

/** A client of `drover serve`. It cannot create a store: the service has made its own. */
export async function openStore(address: string, { identity, timeoutMs, clock }: StoreOptions): Promise<Store> {
  if (!URL.canParse(address)) {
    throw new DroverError("usage", "The service's address is not a URL.", "Use the one that `drover serve` printed.");
  }
  const url = new URL(address);
  const connection = new Connection(url, timeoutMs);
  // The library is loaded only by a client that turns out to be busy.
  const upgrader = new Upgrader(async () => new (await import("./socket.js")).Socket(url, timeoutMs), clock);
  const call = caller(connection, upgrader, url.origin, timeoutMs);
  let storeId: string | undefined;

  async function submit<C extends LeaseCommand>(command: C, key?: string): Promise<Answers[C["op"]]> {
    const answer = OPERATIONS[command.op].answer as z.ZodType as z.ZodType<Answers[C["op"]]>;
    const { op, ...fields } = command;
    if (isRead(command)) return call(() => get(op, fields), answer);
    if (identity) storeId ??= (await submit({ op: "settings" })).settings.storeId;
    const requestOf = (): Request => {
      const deadline = clock.now() + SIGNATURE_LIFE_MS;
      const proof = identity && storeId ? signCommand(command, identity, { storeId, deadline }).proof : undefined;
      // A spread with new fields after it would cost more than the rest of the call.
      return { name: op, body: JSON.stringify(Object.assign(fields, { keyHash: undefined, key, proof })) };
    };
    return call(requestOf, answer);
  }

  return {
    submit,
    async *history({ after, since }) {
      for (let more = true; more; ) {
        const reply = await call(() => get("history", { after, since }), REPORTS.history.answer);
        yield* reply.pages;
        after = reply.pages.at(-1)?.cursor;
        more = reply.more;
      }
    },
    contention: (since) => call(() => get("contention", { since }), REPORTS.contention.answer),
    close() {
      upgrader.close();
      return connection.close();
    },
  };
}

function get(name: string, fields: object): Request {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return { name: `${name}?${new URLSearchParams(given)}` };
}
