import { readFileSync, statSync } from "node:fs";
import { DroverError, messageOf } from "../errors.js";

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** A file that a person typed, with no byte-order mark and with `\n` line ends; undefined if there is none. */
export function readTextFile(path: string, source: string, maxKiB: number): string | undefined {
  const bytes = readBytes(path, source, maxKiB);
  if (!bytes) return undefined;
  try {
    const text = UTF8.decode(bytes);
    if (text.includes("\0")) throw new Error("it holds a NUL character");
    return text.replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new DroverError("usage", `${source} is not UTF-8 text.`, "Save it with the encoding UTF-8.", { cause });
  }
}

function readBytes(path: string, source: string, maxKiB: number): Buffer | undefined {
  let size: number;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("it is not a file");
    size = stats.size;
    if (size <= maxKiB * 1024) return readFileSync(path);
  } catch (cause) {
    const message = `Cannot read ${source}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Make it a file that you can read.", { cause });
  }
  throw new DroverError(
    "usage",
    `${source} is ${Math.ceil(size / 1024)} KiB, and the limit is ${maxKiB} KiB.`,
    "Move the bulk of it to another file in the repository, and name that file here.",
  );
}
