export const MAX_POINTER_BYTES = 1024;
const POINTER =
  /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\r?\n(?:ext-.*\r?\n)*oid sha256:([\da-f]{64})\r?\nsize (\d+)\s*$/;

/** What git stores in place of a file in LFS. The file's content is the LFS object that it names. */
export interface Pointer {
  oid: string;
  size: number;
}

export function parsePointer(blob: Buffer): Pointer | undefined {
  const [, oid, size] = (blob.length <= MAX_POINTER_BYTES && POINTER.exec(blob.toString("latin1"))) || [];
  return oid ? { oid, size: Number(size) } : undefined;
}
