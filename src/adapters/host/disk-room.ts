import { diskFull, freeBytes, isNearlyFull, NO_SPACE, refusesWrites } from "../../disk.js";

/** With more than this free, a worker's talk of a full disk is not believed: it may be about a disk that it only imagines. */
const LOW_BYTES = 256 * 2 ** 20;

/**
 * Why no worker can do its work in `folder`, if that is for lack of space. `complaint` is what a worker that failed there
 * said. It counts because a program that runs out of space often deletes what it had written.
 */
export function lackOfRoom(folder: string, complaint?: string): string | undefined {
  const blamesDisk = NO_SPACE.test(complaint ?? "") && (freeBytes(folder) ?? LOW_BYTES) < LOW_BYTES;
  if (!blamesDisk && !isNearlyFull(folder) && !(complaint !== undefined && refusesWrites(folder))) return undefined;
  const { message, hint } = diskFull(folder);
  return `${message}\n${hint}`;
}
