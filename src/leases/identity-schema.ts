import { z } from "zod";

/** An identity file. It has a module of its own, so that only a command that reads one loads zod. */
export const identitySchema = z.looseObject({
  version: z.literal(1),
  kid: z.string().min(1),
  crv: z.literal("Ed25519"),
});
