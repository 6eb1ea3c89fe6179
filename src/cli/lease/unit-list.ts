import { DroverError, messageOf } from "../../errors.js";
import { isId } from "../../leases/limits.js";
import { inputName, readInput } from "../input.js";

const MOST_MIB = 8;

/** One unit on each line of a file, or of standard input for `-`. Blank lines and space around a unit are dropped. */
export async function readUnitList(path: string): Promise<string[]> {
  const source = inputName(path);
  const text = await readText(path).catch((error: unknown) => {
    const hint = `Give a UTF-8 text file of at most ${MOST_MIB} MiB, with one unit on each line.`;
    throw new DroverError("usage", `Cannot read ${source}: ${messageOf(error)}`, hint);
  });
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const bad = lines.findIndex((line) => line !== "" && !isId(line));
  if (bad < 0) return [...new Set(lines.filter(Boolean))];
  const hint = "Put one unit on each line, in UTF-8: 1 to 200 characters, without tabs or other control characters.";
  throw new DroverError("usage", `${source}:${bad + 1}: this line is not a unit.`, hint);
}

async function readText(path: string): Promise<string> {
  return new TextDecoder("utf-8", { fatal: true }).decode(await readInput(path, MOST_MIB));
}
