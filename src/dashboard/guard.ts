import { createHash, timingSafeEqual } from "node:crypto";
import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** Lets through only the person who has the printed URL, from the page itself. */
export function guard(token: string): MiddlewareHandler<{ Bindings: HttpBindings }> {
  return async (http, next) => {
    const { host = "", origin, authorization } = http.env.incoming.headers;
    // A web page can point a name of its own at loopback. Any port will do, for a person who forwards this one.
    if (!LOOPBACK.test(host)) return http.text("The dashboard answers only to a loopback name. Use 127.0.0.1.", 403);
    if (origin !== undefined && origin !== `http://${host}`) return http.text("Other pages may not call this.", 403);
    // No cookie holds the token: a browser would send it to every other server on this host.
    const given = http.req.path === "/" ? http.req.query("token") : authorization?.replace(/^Bearer /, "");
    if (!timingSafeEqual(hashOf(given ?? ""), hashOf(token))) {
      return http.text("The token is missing or old. Open the URL that `drover dashboard` printed.", 401);
    }
    return next();
  };
}

function hashOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
