export const DEFAULT_CHOICE_SHARDS = 8;

const POLYNOMIAL = 0x04c11db7;

function absorb(crc: number, byte: number): number {
  let next = crc ^ (byte << 24);
  for (let bit = 0; bit < 8; bit++) next = next < 0 ? (next << 1) ^ POLYNOMIAL : next << 1;
  return next;
}

/** What `printf %s "$text" | cksum` prints first. It differs from zlib's CRC-32 in bit order and by hashing the length. */
export function cksum(text: string): number {
  const bytes = Buffer.from(text);
  let crc = bytes.reduce(absorb, 0);
  for (let length = bytes.length; length > 0; length >>>= 8) crc = absorb(crc, length & 0xff);
  return ~crc >>> 0;
}

/** The shard of a unit's or an agent's id. A shell script can work out the same number. */
export function choiceShard(id: string, shards: number = DEFAULT_CHOICE_SHARDS): number {
  return cksum(id) % shards;
}

/** The units of the agent's own shard, then the rest, each in the order given. This is advice: it excludes nothing. */
export function ownShardFirst(
  units: readonly string[],
  agent: string,
  shards: number = DEFAULT_CHOICE_SHARDS,
): string[] {
  const home = choiceShard(agent, shards);
  const own: string[] = [];
  const others: string[] = [];
  for (const unit of units) (choiceShard(unit, shards) === home ? own : others).push(unit);
  return [...own, ...others];
}
