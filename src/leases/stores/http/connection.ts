import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";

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
  private readonly protocol: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly target: http.RequestOptions;
  private readonly prefix: string;

  constructor(url: URL) {
    this.protocol = url.protocol === "https:" ? https : http;
    this.agent = new this.protocol.Agent({ keepAlive: true, maxSockets: 256 });
    const { hostname, port, auth } = urlToHttpOptions(url);
    this.target = { hostname, port, auth, agent: this.agent };
    this.prefix = url.pathname.replace(/\/$/, "");
  }

  /** Rejects if no whole response comes in time. */
  send({ method, path, body }: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      const headers = body === undefined ? undefined : { "content-type": "application/json" };
      const request = this.protocol.request({ ...this.target, method, path: this.prefix + path, headers });
      const timer = setTimeout(() => request.destroy(new Error("no answer in time")), timeoutMs);
      request.on("error", reject).on("close", () => clearTimeout(timer));
      request.on("response", (response) => {
        const chunks: Buffer[] = [];
        response.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
        response.on("end", () => resolve({ status: response.statusCode ?? 0, text: Buffer.concat(chunks).toString() }));
      });
      request.end(body);
    });
  }

  close(): void {
    this.agent.destroy();
  }
}
