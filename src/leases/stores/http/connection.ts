import { urlToHttpOptions } from "node:url";
import { Pool } from "undici";

export const CONNECTIONS = 256;

export interface Request {
  method: "GET" | "POST";
  path: string;
  body?: string;
}

export interface Response {
  status: number;
  text: string;
}

/** Kept-alive connections to one service. Redirects are not followed: a request holds a key. */
export class Connection {
  private readonly pool: Pool;
  private readonly prefix: string;
  private readonly headers = ["content-type", "application/json"];

  constructor(url: URL, connectTimeoutMs: number) {
    this.pool = new Pool(url.origin, { connections: CONNECTIONS, connectTimeout: connectTimeoutMs });
    this.prefix = url.pathname.replace(/\/$/, "");
    // For a proxy in front of the service.
    const { auth } = urlToHttpOptions(url);
    if (auth) this.headers.push("authorization", `Basic ${Buffer.from(auth).toString("base64")}`);
  }

  /** Rejects if no whole response comes in time. It uses `dispatch`, since streams would double a request's cost. */
  send({ method, path, body }: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let abort: ((reason: Error) => void) | undefined;
      let lateness: Error | undefined;
      const timer = setTimeout(() => {
        lateness = new Error("no answer in time");
        abort?.(lateness);
        reject(lateness);
      }, timeoutMs);
      this.pool.dispatch(
        { method, path: this.prefix + path, headers: this.headers, body },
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
            resolve({ status, text: Buffer.concat(chunks).toString() });
          },
          onError(error) {
            clearTimeout(timer);
            reject(error);
          },
        },
      );
    });
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
