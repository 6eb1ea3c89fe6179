import { type ClientOptions, WebSocket } from "ws";
import { jsonIn } from "../../json.js";
import { SOCKET } from "../../service/api.js";
import { credentialsIn, noResponse, type Request, type Response } from "./connection.js";

/** A WebSocket to the service. It never keeps the process alive: the timer of a request that waits does that. */
export class Socket {
  /** Whether it has carried a request there and back. */
  hasAnswered = false;
  private readonly socket: WebSocket;
  private readonly waiting = new Map<number, (response: Response) => void>();
  private lastId = 0;
  private isRetired = false;

  constructor(url: URL, timeoutMs: number) {
    const options: ClientOptions & { closeTimeout: number } = {
      headers: credentialsIn(url),
      handshakeTimeout: timeoutMs,
      closeTimeout: SOCKET.closeLimitMs,
      perMessageDeflate: false,
      finishRequest: (request) => request.on("socket", (connection) => connection.unref()).end(),
    };
    this.socket = new WebSocket(url.origin + url.pathname.replace(/\/$/, "") + SOCKET.path, options);
    // An error also closes it, which is where those who wait are told.
    this.socket.on("error", () => undefined).on("message", (message) => this.receive(String(message)));
    this.socket.on("close", () => {
      for (const settle of this.waiting.values()) settle(noResponse(new Error("the connection was closed")));
    });
  }

  get state(): "opening" | "open" | "over" {
    const { readyState } = this.socket;
    if (readyState === WebSocket.CONNECTING) return "opening";
    return readyState === WebSocket.OPEN && !this.isRetired ? "open" : "over";
  }

  /** Never rejects. */
  send({ name, body }: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve) => {
      const id = ++this.lastId;
      const settle = (response: Response): void => {
        clearTimeout(timer);
        this.waiting.delete(id);
        if (this.isRetired) this.retire();
        resolve(response);
      };
      const timer = setTimeout(() => {
        this.isRetired = true;
        settle(noResponse(new Error("no answer in time")));
      }, timeoutMs);
      this.waiting.set(id, settle);
      this.socket.send(`{"id":${id},"op":"${name}","body":${body}}`);
    });
  }

  /** Takes no more requests, and closes once those that wait are settled. */
  retire(): void {
    this.isRetired = true;
    if (this.waiting.size === 0) this.socket.close();
  }

  close(): void {
    this.socket.terminate();
  }

  private receive(text: string): void {
    const response = SOCKET.response.safeParse(jsonIn(text)).data;
    if (!response || response.id === null) {
      // Whatever is at the other end, it is not the service.
      this.close();
      return;
    }
    this.hasAnswered = true;
    this.waiting.get(response.id)?.(response);
  }
}
