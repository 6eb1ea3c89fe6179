import type { Dispatcher } from "undici";
import { DroverError, messageOf } from "../errors.js";
import { readAtMost } from "../read-at-most.js";
import { Outage } from "./retry.js";

const REQUEST_TIMEOUT_MS = 60_000;
const MOST_REPLY_KIB = 64 * 1024;

let proxied: { settings: string; dispatcher: Promise<Dispatcher> } | undefined;

/** `fetch`, by way of the proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose. */
export async function fetchByProxy(url: string | URL, init: RequestInit): Promise<Response> {
  const dispatcher = await proxy();
  if (!dispatcher) return fetch(url, init);
  // A dispatcher fits only the `fetch` of its own version of undici, and Node's own may be another.
  const undici = await import("undici");
  return (undici.fetch as unknown as typeof fetch)(url, { ...init, dispatcher } as RequestInit);
}

/** One request, with its reply read to the end. One that fails, is late or breaks off is an outage. */
export async function exchange(service: string, url: string | URL, init: RequestInit): Promise<Response> {
  try {
    const reply = await fetchByProxy(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    const body = reply.body && (await readAtMost(reply.body as AsyncIterable<Buffer>, MOST_REPLY_KIB));
    const whole = new Response(body?.length ? new Uint8Array(body) : null, {
      status: reply.status,
      headers: [...reply.headers],
    });
    return Object.defineProperty(whole, "url", { value: reply.url });
  } catch (error) {
    if (error instanceof DroverError) throw error;
    throw new Outage(service, messageOf((error instanceof Error && error.cause) || error));
  }
}

/** undici takes time to load, so it is loaded only if a proxy is set. */
function proxy(): Promise<Dispatcher> | undefined {
  const [httpProxy, httpsProxy] = [address("HTTP_PROXY"), address("HTTPS_PROXY")];
  if (!httpProxy && !httpsProxy) return undefined;
  // For git and curl, a name stands for its subdomains too. For undici it does so only with a leading dot.
  const names = variable("NO_PROXY")
    .split(/[,\s]+/)
    .filter(Boolean);
  const noProxy = names.includes("*") ? "*" : names.flatMap((name) => [name, name.replace(/^\.?/, ".")]).join();
  const settings = JSON.stringify([httpProxy, httpsProxy, noProxy]);
  if (proxied?.settings !== settings) proxied = { settings, dispatcher: agentFor({ httpProxy, httpsProxy, noProxy }) };
  return proxied.dispatcher;
}

async function agentFor(options: { httpProxy: string; httpsProxy: string; noProxy: string }): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import("undici");
  // It prints that it is experimental, which is nothing that a user can act on.
  const { emitWarning } = process;
  process.emitWarning = () => undefined;
  try {
    return new EnvHttpProxyAgent(options);
  } finally {
    process.emitWarning = emitWarning;
  }
}

function variable(name: string): string {
  return (process.env[name.toLowerCase()] || process.env[name] || "").trim();
}

/** No error quotes it: it may hold a password. */
function address(name: string): string {
  const given = variable(name);
  const full = given === "" || given.includes("://") ? given : `http://${given}`;
  if (full === "" || (/^https?:/i.test(full) && URL.canParse(full))) return full;
  throw new DroverError("usage", `${name} is not the address of an HTTP proxy.`, "Write it as http://HOST:PORT.");
}
