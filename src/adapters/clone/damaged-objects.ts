import { createHash } from "node:crypto";
import { createReadStream, existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { bytesOf, namesIn } from "../../files.js";
import type { Git } from "../../git/git.js";

/** Git takes the input of `unpack-objects` from memory here, so a larger pack is only fetched again. */
const MOST_SALVAGED_BYTES = 256 * 2 ** 20;

/**
 * Removes the files of objects that do not match their checksums, since git never writes an object that it seems to have.
 * Git gives such a file its name only once it is whole, so this is safe beside other processes. With `salvage`, what can
 * still be read of a damaged pack is kept.
 */
export async function removeDamagedObjects(git: Git, format: string, salvage: boolean): Promise<void> {
  const objects = join(git.directory, "objects");
  for (const folder of namesIn(objects).filter((name) => /^[\da-f]{2}$/.test(name))) {
    for (const name of namesIn(join(objects, folder)).filter((name) => /^[\da-f]+$/.test(name))) {
      const path = join(objects, folder, name);
      const bytes = bytesOf(path);
      if (bytes && idOf(bytes, format) !== folder + name) rmSync(path, { force: true });
    }
  }
  // These only make git faster.
  for (const name of ["info/commit-graph", "info/commit-graphs", "pack/multi-pack-index"])
    rmSync(join(objects, name), { recursive: true, force: true });

  const packs = join(objects, "pack");
  for (const name of namesIn(packs).filter((name) => /^pack-\w+\.(idx|rev|bitmap)$/.test(name)))
    if (await isDamaged(join(packs, name), format)) rmSync(join(packs, name), { force: true });
  for (const name of namesIn(packs).filter((name) => /^pack-\w+\.pack$/.test(name))) {
    const pack = join(packs, name);
    const index = pack.replace(/pack$/, "idx");
    if (await isDamaged(pack, format)) {
      const input = salvage && sizeOf(pack) <= MOST_SALVAGED_BYTES ? bytesOf(pack) : undefined;
      for (const path of [index, pack]) rmSync(path, { force: true });
      if (input) await git.attempt(["unpack-objects", "-q", "-r"], { input });
    } else if (!existsSync(index)) await git.attempt(["index-pack", pack]);
  }
}

function idOf(compressed: Buffer, format: string): string | undefined {
  try {
    return createHash(format).update(inflateSync(compressed)).digest("hex");
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
    return undefined;
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** A pack and its indexes each end in the checksum of all that comes before. One that another process removed is not damaged. */
async function isDamaged(path: string, format: string): Promise<boolean> {
  const hash = createHash(format);
  const bodyBytes = sizeOf(path) - createHash(format).digest().length;
  if (bodyBytes <= 0) return existsSync(path);
  try {
    for await (const chunk of createReadStream(path, { end: bodyBytes - 1 })) hash.update(chunk);
    const trailer: Buffer[] = [];
    for await (const chunk of createReadStream(path, { start: bodyBytes })) trailer.push(chunk);
    return !hash.digest().equals(Buffer.concat(trailer));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}
