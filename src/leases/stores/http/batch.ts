import { BATCH, BATCHED_OPS, MAX_BATCH, MAX_BODY_BYTES } from "../../service/api.js";
import type { Connection, Request, Response } from "./connection.js";
import type { Upgrader } from "./upgrade.js";

/** A full batch of these, each in its envelope, is still within the limit on a body. */
const LARGEST_BYTES = MAX_BODY_BYTES / MAX_BATCH - 64;
const BATCHED = new Set<string>(BATCHED_OPS);

interface Waiting {
  request: Request;
  resolve(response: Response): void;
}

/**
 * Requests that are made in one turn of the event loop travel together. Each still gets a response of its own.
 * One that is alone takes the WebSocket, if one is open.
 */
export function batcher(
  connection: Connection,
  upgrader: Upgrader,
  timeoutMs: number,
): (request: Request) => Promise<Response> {
  const queue: Waiting[] = [];

  async function flush(): Promise<void> {
    const batch = queue.splice(0);
    const [first, second] = batch;
    if (!first) return;
    if (!second) return first.resolve(await (upgrader.socket() ?? connection).send(first.request, timeoutMs));
    const requests = batch.map(({ request }) => `{"op":"${request.name}","body":${request.body}}`);
    const whole = await connection.send({ name: "batch", body: `{"requests":[${requests.join()}]}` }, timeoutMs);
    const responses = BATCH.answer.safeParse(whole.body).data?.responses;
    for (const [index, { resolve }] of batch.entries()) resolve(responses?.[index] ?? whole);
  }

  return (request) => {
    const fits = BATCHED.has(request.name) && Buffer.byteLength(request.body ?? "") <= LARGEST_BYTES;
    if (!fits) return connection.send(request, timeoutMs);
    return new Promise((resolve) => {
      const waiting = queue.push({ request, resolve });
      if (waiting === 1) setImmediate(flush);
      // A full batch leaves at once, so that the service works on it while this process fills the next.
      if (waiting === MAX_BATCH) void flush();
    });
  };
}
