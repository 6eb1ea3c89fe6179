/** Scatters the bits of a 32-bit number, one to one. */
export function scatter(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return (bits ^ (bits >>> 15)) >>> 0;
}

/** The only source of chance in a world. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = scatter(seed);
  }

  fraction(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    return scatter(this.state) / 2 ** 32;
  }

  chance(odds: number): boolean {
    return odds > 0 && this.fraction() < odds;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  some<T>(items: readonly T[], odds: number): T[] {
    return items.filter(() => this.chance(odds));
  }
}
