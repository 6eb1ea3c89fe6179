import type { IncomingMessage } from "node:http";
import { BlockList, isIP } from "node:net";
import { DroverError } from "../../errors.js";
import { MAX_BODY_BYTES } from "./api.js";

/** How long a request may take to arrive whole. */
export const ARRIVAL_LIMIT_MS = 10_000;
/** How long a connection that is being closed may wait for its answers to leave. */
export const DRAIN_LIMIT_MS = 20_000;

/** A request that is turned away with a status of its own, before any rule sees it. */
export class Refusal extends DroverError {
  constructor(
    readonly status: number,
    message: string,
    hint: string,
  ) {
    super(status === 429 ? "unavailable" : "usage", message, hint);
  }
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  if (bare === "127.0.0.1" || bare.toLowerCase() === "localhost") return true;
  return isIP(bare) !== 0 && LOOPBACK.check(bare, isIP(bare) === 6 ? "ipv6" : "ipv4");
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function readJson(request: IncomingMessage): Promise<unknown> {
  return new Promise((resolve, reject) => {
    // A web page can post any other type to a service on its reader's machine without asking first.
    if (!/^application\/json\b/i.test(request.headers["content-type"] ?? "")) {
      throw new Refusal(415, "The body is not marked as JSON.", "Send Content-Type: application/json.");
    }
    if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      if (size > MAX_BODY_BYTES) return;
      size += chunk.length;
      if (size > MAX_BODY_BYTES) reject(tooLarge());
      else chunks.push(chunk);
    });
    request.on("error", () => reject(new Refusal(400, "The body was cut short.", "Send the request again.")));
    request.on("end", () => {
      try {
        resolve(JSON.parse(utf8.decode(Buffer.concat(chunks))));
      } catch {
        // The parser's own message may quote the key.
        reject(new Refusal(400, "The body is not JSON in UTF-8.", "See /openapi.json."));
      }
    });
  });
}

function tooLarge(): Refusal {
  return new Refusal(413, `The body is over ${MAX_BODY_BYTES / 1024} KiB.`, "Send less.");
}
