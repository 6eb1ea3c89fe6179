import { IncomingMessage, type Server, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { type ServerOptions, WebSocketServer } from "ws";
import { MAX_BODY_BYTES, SOCKET } from "./api.js";
import { Refusal } from "./http.js";
import type { Backing, Reply } from "./routes.js";
import { serveSocket } from "./socket.js";

/**
 * Once a server listens for upgrades, Node gives that listener every request that offers one. But some HTTP clients,
 * Java's among them, offer HTTP/2 with each ordinary request, and those must still reach the routes.
 */
export class UpgradableRequest extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.url === SOCKET.path;
  }

  set upgrade(offers: boolean) {
    this.offersUpgrade = offers;
  }
}

/** Lets the server's clients open WebSockets. `drain` takes no more, and closes each once it has its answers. */
export function acceptSockets(
  server: Server,
  backing: Backing,
  checkHost: (request: IncomingMessage) => void,
): { drain(): void } {
  const { metrics, charge, failure } = backing;
  const open = new Set<{ drain(): void }>();

  const options: ServerOptions & { closeTimeout: number } = {
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_BODY_BYTES,
    closeTimeout: SOCKET.closeLimitMs,
  };
  const handshakes = new WebSocketServer(options).on("wsClientError", ({ message }, connection) => {
    const refusal = new Refusal(400, `The WebSocket handshake is not valid: ${message}.`, "Follow RFC 6455.");
    refuse(connection, failure(refusal));
  });

  server.on("upgrade", (request, connection, head) => {
    try {
      checkHost(request);
      charge(request);
      checkOrigin(request);
    } catch (error) {
      return refuse(connection, failure(error));
    }
    handshakes.handleUpgrade(request, connection, head, (socket) => {
      const served = serveSocket(socket, request, backing);
      metrics.socketsOpen(open.add(served).size);
      socket.on("close", () => {
        open.delete(served);
        metrics.socketsOpen(open.size);
      });
    });
  });

  return {
    drain() {
      handshakes.close();
      for (const served of open) served.drain();
    },
  };
}

/** A browser lets any page open a WebSocket to its reader's machine, but always says which page asked. */
function checkOrigin({ headers }: IncomingMessage): void {
  if (headers.origin === undefined && headers["sec-websocket-origin"] === undefined) return;
  throw new Refusal(403, "A web page may not open a WebSocket.", "Send no Origin header.");
}

/** Node has handed the connection over, so there is no response object to write to. */
function refuse(connection: Duplex, { status, contentType, text }: Reply): void {
  const lines = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "connection: close",
    `content-type: ${contentType}`,
    `content-length: ${Buffer.byteLength(text)}`,
    ...(status === 429 ? ["retry-after: 1"] : []),
  ];
  connection.on("error", () => undefined).end([...lines, "", text].join("\r\n"), () => connection.destroy());
}
