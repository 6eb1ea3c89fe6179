import type { ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { Context } from "../project/context.js";

export interface Tool {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  /** Strict, so that a misspelt `ticket` is refused, and does not widen a call to the whole epic. */
  input: z.ZodObject;
  /** It works where there is no drover.yaml. */
  guessConfig?: true;
  /** `input` has been parsed. `drover` is the command that starts the CLI. */
  run(context: Context, input: unknown, drover: string[]): Promise<object>;
}

export const epic = z.string().describe("The epic's id, such as E1.");
export const ticket = z.string().describe("The ticket's id, such as T3.");

export function tool<Shape extends z.ZodRawShape>(
  definition: Omit<Tool, "input" | "run"> & { input: Shape },
  run: (context: Context, input: z.output<z.ZodObject<Shape>>, drover: string[]) => Promise<object>,
): Tool {
  return { ...definition, input: z.strictObject(definition.input), run };
}
