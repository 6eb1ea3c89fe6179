import { z } from "zod";
import { type Reply, schemaFile } from "./stand-in.js";

export type RestHandlers = Record<string, (parameters: Record<string, string>) => Reply>;

const ROUTES = JSON.parse(schemaFile("github-rest.json"));
const checker = (schema: object) => z.fromJSONSchema(schema, { defaultTarget: "openapi-3.0" });

/** Serves a request by the last part of its route, and throws if it or its reply is not in GitHub's OpenAPI document. */
export function serveRest(method: string, url: URL, handlers: RestHandlers): Reply {
  for (const [route, { parameters, responses }] of Object.entries<never>(ROUTES)) {
    const pattern = new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
    const match = pattern.exec(`${method.toLowerCase()} ${url.pathname.replace("/api/v3", "")}`);
    if (!match) continue;
    const given = { ...match.groups, ...Object.fromEntries(url.searchParams) };
    for (const [name, value] of Object.entries(given)) {
      const { schema } = parameters.find((parameter) => parameter.name === name);
      checker(schema).parse(schema.type === "integer" ? Number(value) : value);
    }
    const reply = handlers[route.slice(route.lastIndexOf("/") + 1)](given);
    const { content } = responses[reply.status];
    if (content) checker(content["application/json"].schema).parse(reply.body);
    return reply;
  }
  throw new Error(`${method} ${url.pathname} is not in the OpenAPI document`);
}
