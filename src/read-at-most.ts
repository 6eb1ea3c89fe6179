/** All the bytes of a file or a pipe. It stops reading, and throws, once there are too many. */
export async function readAtMost(source: AsyncIterable<Buffer>, mostKiB: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > mostKiB * 1024)
      throw new Error(`it is too large, at over ${mostKiB < 1024 ? `${mostKiB} KiB` : `${mostKiB / 1024} MiB`}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
