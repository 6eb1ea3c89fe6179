export const MODES = ["sprint", "waterfall"] as const;

export type Mode = (typeof MODES)[number];

/** Which steps a ticket takes, from most to fewest. */
export const PROCESSES = ["full", "standard", "light"] as const;

export type Process = (typeof PROCESSES)[number];
