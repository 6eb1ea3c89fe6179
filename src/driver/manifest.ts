import { z } from "zod";
import { STEPS } from "../epic/model/steps.js";

const worker = z.object({ pid: z.number(), startTime: z.string(), bootId: z.string(), mark: z.string() });

const record = z.object({
  ticket: z.string().nullable(),
  step: z.enum([...STEPS, "probe"]),
  dispatch: z.string(),
  worker,
  /** The commit that the worktree was whole at, if the worker may edit it. */
  start: z.string().nullable(),
});

/** What a run has out in the world: all that a successor on this host needs in order to clean up after it. */
export const manifestSchema = z.object({
  version: z.literal(1),
  run: z.string(),
  epic: z.string(),
  /** The token of its lease on the repository, once it has one. */
  claim: z.object({ token: z.number(), storeId: z.string() }).nullable(),
  /** Each key is here before its request is sent. */
  keys: z.array(z.object({ unit: z.string(), key: z.string() })),
  /** Each worker is here before it can do anything. */
  jobs: z.array(record),
  abandoned: z.boolean(),
});

/** What is left of a run whose manifest cannot be read. */
export interface UnlistedRun {
  run: string;
  worktrees: string[];
}

export type Manifest = z.infer<typeof manifestSchema>;
export type WorkerRecord = z.infer<typeof record>;
