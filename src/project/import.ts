import { seenFromFolder } from "../config/project-folder.js";
import type { Imported, ImportOptions } from "../import/import.js";
import type { Context } from "./context.js";

export { FORMATS } from "../import/model.js";

/** Writes an epic's files from another tool's task list. A relative `path` is from the project's folder. */
export async function importList(
  { checkout, config }: Context,
  path: string,
  options?: ImportOptions,
): Promise<Imported> {
  const { importTasks } = await import("../import/import.js");
  const { directory, tracker } = seenFromFolder(checkout, config);
  return importTasks(directory, tracker, path, options);
}
