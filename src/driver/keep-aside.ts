import { short } from "../epic/model/names.js";
import type { Run } from "./run/run.js";

/** Work that the journal has no more use for is still not thrown away. It says where. */
export async function keepAside({ ports }: Run, ticket: string, sha: string): Promise<string> {
  const where = await ports.history.keep(`${ticket}-${short(sha)}`, sha);
  ports.report({ type: "note", text: `Unrecorded work on ${ticket} is kept as ${where}.` });
  return where;
}
