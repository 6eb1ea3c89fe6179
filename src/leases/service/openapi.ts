import { z } from "zod";
import { BATCH, type Endpoint, errorSchema, healthSchema, MAX_BODY_BYTES, OPERATIONS, REPORTS, SOCKET } from "./api.js";

const ERRORS = {
  400: "The request is not valid. Nothing was written.",
  429: "Too many requests from this address. Wait for Retry-After.",
  503: "The store is unavailable, and the outcome is unknown. Send the same request again.",
};

export function openApiDocument(): object {
  const endpoints: [string, Endpoint][] = Object.entries({ ...OPERATIONS, batch: BATCH, ...REPORTS });
  const health = { 200: json("Leases work.", healthSchema), 503: json("Leases do not work.", healthSchema) };
  const metrics = { 200: { description: "Prometheus text.", content: { "text/plain": {} } } };
  return {
    openapi: "3.1.0",
    info: { title: "Drover lease service", version: "1" },
    paths: {
      ...Object.fromEntries(endpoints.map(([name, endpoint]) => [`/v1/${name}`, pathItem(name, endpoint)])),
      [SOCKET.path]: { get: socketOperation() },
      "/healthz": { get: { operationId: "health", summary: "Whether the store answers.", responses: health } },
      "/metrics": { get: { operationId: "metrics", summary: "This replica's metrics.", responses: metrics } },
    },
  };
}

function pathItem(operationId: string, { method, summary, request, answer }: Endpoint): object {
  const errors = Object.entries(ERRORS).map(([status, text]) => [status, json(text, errorSchema)]);
  const responses = { 200: json("Done.", answer), ...Object.fromEntries(errors) };
  if (method === "GET") {
    const parameters = Object.entries(request.shape).map(([name, field]) => ({
      name,
      in: "query",
      required: !(field instanceof z.ZodOptional),
      schema: jsonSchema(field),
    }));
    return { get: { operationId, summary, parameters, responses } };
  }
  const outcomes = {
    403: json("Denied, with the reason.", answer),
    409: json("Another holds the unit, or the lease has expired.", answer),
  };
  const refusals = {
    413: json(`The body is over ${MAX_BODY_BYTES} bytes.`, errorSchema),
    415: json("The body is not marked as JSON.", errorSchema),
  };
  const requestBody = { required: true, ...json("The request.", request) };
  return {
    post: {
      operationId,
      summary,
      requestBody,
      responses: { ...responses, ...(answer !== BATCH.answer && outcomes), ...refusals },
    },
  };
}

/** OpenAPI has no words of its own for a WebSocket's messages. */
function socketOperation(): object {
  return {
    operationId: "socket",
    summary: "A WebSocket. Each message is one request, decided and counted toward the rate as if it came alone.",
    "x-request": jsonSchema(SOCKET.request),
    "x-response": jsonSchema(SOCKET.response),
    responses: {
      101: { description: "Open. Responses come in any order, each with its request's id." },
      400: json("The handshake is not valid.", errorSchema),
      403: json("The request has an Origin header, as a web page's has.", errorSchema),
      404: json("The service takes no WebSockets, or a proxy dropped the Upgrade header.", errorSchema),
      429: json(ERRORS[429], errorSchema),
    },
  };
}

function json(description: string, schema: z.ZodType): object {
  return { description, content: { "application/json": { schema: jsonSchema(schema) } } };
}

/** As input, an answer stays open to the fields that a later version adds. */
function jsonSchema(schema: z.ZodType): object {
  return { ...z.toJSONSchema(schema, { io: "input" }), $schema: undefined };
}
