import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { choiceShard, cksum, ownShardFirst } from "../../../src/leases/forks/shard.js";

test("the shard of an id is what the system's cksum gives", () => {
  const ids = fc.string({ unit: "binary", maxLength: 200, size: "max" });
  fc.assert(
    fc.property(ids, fc.integer({ min: 1, max: 64 }), (id, shards) => {
      const expected = Number.parseInt(execFileSync("cksum", { input: id, encoding: "utf8" }), 10);
      expect(cksum(id)).toBe(expected);
      expect(choiceShard(id, shards)).toBe(expected % shards);
    }),
    { seed: 1, numRuns: 100, examples: [["", 8]] },
  );
});

test("an agent tries its own shard first, keeps the order otherwise, and loses no unit", () => {
  fc.assert(
    fc.property(fc.array(fc.string(), { maxLength: 40, size: "max" }), fc.string(), (units, agent) => {
      const isOwn = (unit: string) => cksum(unit) % 8 === cksum(agent) % 8;
      expect(ownShardFirst(units, agent)).toEqual(units.toSorted((a, b) => Number(isOwn(b)) - Number(isOwn(a))));
    }),
    { seed: 2 },
  );
});
