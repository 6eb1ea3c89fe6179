import { z } from "zod";
import { DroverError } from "../errors.js";

export function parseReply<T>(service: string, reply: z.ZodType<T>, data: unknown): T {
  const parsed = reply.safeParse(data);
  if (parsed.success) return parsed.data;
  throw new DroverError(
    "failure",
    `${service} sent an answer that Drover cannot read: ${z.prettifyError(parsed.error)}`,
    "Check that `url` in drover.yaml is the address of the API.",
  );
}
