import type { Context } from "../project/context.js";
import type { ContextOptions } from "../project/open.js";
import { printProgress } from "./output.js";

/** Opens the repository in the current folder for as long as `use` runs. */
export async function withContext<T>(use: (context: Context) => Promise<T>, options: ContextOptions = {}): Promise<T> {
  const { openContext } = await import("../project/open.js");
  const context = await openContext(process.cwd(), {
    report: (progress) => progress.type === "note" && printProgress(progress.text),
    ...options,
  });
  try {
    return await use(context);
  } finally {
    await context.close();
  }
}

/** `withContext`, for a decision that is not for this project's workers to make. */
export function asPerson<T>(decision: string, use: (context: Context) => Promise<T>): Promise<T> {
  return withContext(async (context) => {
    (await import("../project/require-person.js")).refuseOwnWorker(context, decision);
    return use(context);
  });
}
