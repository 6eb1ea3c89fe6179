import { urlToHttpOptions } from "node:url";
import { Pool } from "undici";
import { messageOf } from "../../../errors.js";
import { jsonIn } from "../../json.js";

export const CONNECTIONS = 256;
/** The status where no whole response came in time. The body then says why. */
export const NO_RESPONSE = 599;

export interface Request {
  /** What follows `/v1/`. */
  name: string;
  /** JSON to post. Without it the request is a GET. */
  body?: string;
}

export interface Response {
  status: number;
  /** Undefined if it is not JSON. */
  body: unknown;
}

/** Kept-alive connections to one service. Redirects are not followed: a request holds a key. */
export class Connection {
  private readonly pool: Pool;
  private readonly prefix: string;
  private readonly headers: string[];

  constructor(url: URL, connectTimeoutMs: number) {
    this.pool = new Pool(url.origin, { connections: CONNECTIONS, connectTimeout: connectTimeoutMs });
    this.prefix = `${url.pathname.replace(/\/$/, "")}/v1/`;
    this.headers = ["content-type", "application/json", ...Object.entries(credentialsIn(url)).flat()];
  }

  /** Never rejects. It uses `dispatch`, since streams would double a request's cost. */
  send({ name, body }: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let abort: ((reason: Error) => void) | undefined;
      let lateness: Error | undefined;
      const timer = setTimeout(() => {
        lateness = new Error("no answer in time");
        abort?.(lateness);
        resolve(noResponse(lateness));
      }, timeoutMs);
      this.pool.dispatch(
        { method: body ? "POST" : "GET", path: this.prefix + name, headers: this.headers, body },
        {
          onConnect(abortRequest) {
            abort = abortRequest;
            if (lateness) abort(lateness);
          },
          onHeaders(statusCode) {
            status = statusCode;
            return true;
          },
          onData: (chunk) => chunks.push(chunk) > 0,
          onComplete() {
            clearTimeout(timer);
            resolve({ status, body: jsonIn(Buffer.concat(chunks).toString()) });
          },
          onError(error) {
            clearTimeout(timer);
            resolve(noResponse(error));
          },
        },
      );
    });
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}

/** Headers for a proxy in front of the service. */
export function credentialsIn(url: URL): Record<string, string> {
  const { auth } = urlToHttpOptions(url);
  return auth ? { authorization: `Basic ${Buffer.from(auth).toString("base64")}` } : {};
}

export function noResponse(error: Error): Response {
  return { status: NO_RESPONSE, body: messageOf(error) };
}
