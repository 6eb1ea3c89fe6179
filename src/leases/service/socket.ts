import type { IncomingMessage } from "node:http";
import type { WebSocket } from "ws";
import { jsonIn } from "../json.js";
import { MAX_BATCH, SOCKET } from "./api.js";
import { parseRequest } from "./commands.js";
import { ARRIVAL_LIMIT_MS, DRAIN_LIMIT_MS, Refusal } from "./http.js";
import { type Backing, type Reply, replyTo } from "./routes.js";

const GOING_AWAY = 1001;

/** Answers the requests on one WebSocket. `drain` takes no more, and closes it once the rest have their answers. */
export function serveSocket(socket: WebSocket, handshake: IncomingMessage, backing: Backing): { drain(): void } {
  const { metrics, clock, charge, failure } = backing;
  /** Requests whose responses have not left yet. */
  let inFlight = 0;
  let isDraining = false;
  let deadline = setTimeout(drain, SOCKET.lifeMs);

  async function respond(message: Buffer, isBinary: boolean): Promise<void> {
    const arrived = clock.monotonic();
    // The library has checked that text is UTF-8.
    const input = isBinary ? undefined : jsonIn(message.toString());
    let reply: Reply;
    try {
      charge(handshake);
      if (input === undefined) throw new Refusal(400, "The message is not JSON in a text frame.", "See /openapi.json.");
      const { op, body } = parseRequest(SOCKET.request, input);
      reply = await replyTo(backing, op, body, arrived);
    } catch (error) {
      reply = failure(error);
    }
    socket.send(`{"id":${idOf(input)},"status":${reply.status},"body":${reply.text}}`, onSent);
  }

  function onSent(): void {
    inFlight--;
    if (socket.isPaused && inFlight < MAX_BATCH) socket.resume();
    if (isDraining && inFlight === 0) socket.close(GOING_AWAY);
  }

  function drain(): void {
    if (isDraining) return;
    isDraining = true;
    clearTimeout(deadline);
    deadline = setTimeout(() => socket.terminate(), DRAIN_LIMIT_MS);
    if (inFlight === 0) socket.close(GOING_AWAY);
  }

  socket.on("message", (message: Buffer, isBinary) => {
    // Its sender hears the socket close, and sends it again elsewhere.
    if (isDraining) return;
    // A client that asks faster than it is answered, or does not read, is held back by TCP.
    if (++inFlight >= MAX_BATCH) socket.pause();
    void respond(message, isBinary);
  });
  socket.on("error", ({ code }: NodeJS.ErrnoException) => metrics.failed(code?.endsWith("_LENGTH") ? 413 : 400));
  socket.on("close", () => clearTimeout(deadline));
  whenStalled(socket, handshake, () => {
    metrics.failed(408);
    drain();
  });
  return { drain };
}

/** Even a request that is refused needs its id back, if it has one. */
function idOf(input: unknown): number | null {
  const id = (input as { id?: unknown } | null)?.id;
  return typeof id === "number" && Number.isSafeInteger(id) ? id : null;
}

/** Calls `act` if a message begins to arrive, and is not whole in time. */
function whenStalled(socket: WebSocket, { socket: connection }: IncomingMessage, act: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  let endedOne = false;
  const onWhole = (): void => {
    endedOne = true;
    clearTimeout(timer);
    timer = undefined;
  };
  for (const event of ["message", "ping", "pong", "close"]) socket.on(event, onWhole);
  // The library has seen each chunk by now. Nearly all are whole messages, and so cost no timer.
  connection.on("data", () => {
    if (!endedOne && socket.readyState === socket.OPEN) timer ??= setTimeout(act, ARRIVAL_LIMIT_MS);
    endedOne = false;
  });
}
