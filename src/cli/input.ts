import { createReadStream } from "node:fs";

export function inputName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** A file, or standard input for `-`. It stops reading at the limit, and throws. */
export async function readInput(path: string, maxMiB: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > maxMiB * 2 ** 20) throw new Error(`it is too large, at over ${maxMiB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
