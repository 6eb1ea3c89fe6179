// The two ways in which git keeps objects in a folder: a file for each, or a pack of many. See gitformat-pack(5).
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import { replaceFile } from "../../../../files.js";
import { type GitObject, type Hash, headerOf, objectOf } from "./model.js";

/** A pack is quicker to write than this many files. But only git reads one, and each slows git a little. */
const PACK_FROM = 24;
const PACK_TYPES = ["", "commit", "tree", "blob"];
/** Most objects are so small that setting up the usual compressor takes longer than using it. */
const LIGHTLY = { level: 1, memLevel: 2, windowBits: 12, chunkSize: 1024 };

/** Undefined unless the object has a file of its own, and that file is sound. */
export function readLoose(folder: string, hash: Hash, id: string): GitObject | undefined {
  try {
    const bytes = inflateSync(readFileSync(loosePath(folder, id)));
    const object = objectOf(
      hash,
      bytes.toString("latin1", 0, bytes.indexOf(" ")),
      bytes.subarray(bytes.indexOf(0) + 1),
    );
    return object.id === id ? object : undefined;
  } catch {
    return undefined;
  }
}

export function writeObjects(folder: string, hash: Hash, objects: readonly GitObject[]): void {
  const distinct = [...new Map(objects.map((object) => [object.id, object])).values()];
  if (distinct.length >= PACK_FROM) {
    const { name, pack, index } = packOf(hash, distinct);
    // Git finds a pack by its index, so that comes last.
    replaceFile(join(folder, "pack", `${name}.pack`), pack);
    replaceFile(join(folder, "pack", `${name}.idx`), index);
    return;
  }
  for (const object of distinct) {
    const bytes = Buffer.concat([Buffer.from(headerOf(object)), object.body]);
    replaceFile(loosePath(folder, object.id), deflateSync(bytes, LIGHTLY));
  }
}

function loosePath(folder: string, id: string): string {
  return join(folder, id.slice(0, 2), id.slice(2));
}

function packOf(hash: Hash, objects: GitObject[]): { name: string; pack: Buffer; index: Buffer } {
  const sum = (parts: Buffer[]): Buffer => createHash(hash).update(Buffer.concat(parts)).digest();
  const sorted = objects.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const ids = sorted.map(({ id }) => Buffer.from(id, "hex"));
  const start = Buffer.concat([Buffer.from("PACK"), words([2, sorted.length])]);
  const entries = sorted.map(packEntry);
  let end = start.length;
  const rows = entries.flatMap(({ length }, position) => {
    end += length;
    return [words([end - length]), ids[position] ?? Buffer.alloc(0)];
  });
  const packSum = sum([start, ...entries]);
  const upToFirstByte = Array.from({ length: 256 }, (_, byte) => ids.findLastIndex((id) => id.readUInt8() <= byte) + 1);
  // An index of version 1 needs no checksum for each object.
  const index = [words(upToFirstByte), ...rows, packSum];
  return {
    name: `pack-${packSum.toString("hex")}`,
    pack: Buffer.concat([start, ...entries, packSum]),
    index: Buffer.concat([...index, sum(index)]),
  };
}

/** The type and the low four bits of the size, then the rest of the size seven bits at a time, then the body. */
function packEntry({ type, body }: GitObject): Buffer {
  const bytes = [(PACK_TYPES.indexOf(type) << 4) | (body.length & 0x0f)];
  for (let rest = body.length >>> 4; rest > 0; rest >>>= 7) bytes.push(rest & 0x7f);
  const header = bytes.map((byte, index) => (index < bytes.length - 1 ? byte | 0x80 : byte));
  return Buffer.concat([Buffer.from(header), deflateSync(body, LIGHTLY)]);
}

function words(values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt32BE(value, 4 * index);
  return bytes;
}
