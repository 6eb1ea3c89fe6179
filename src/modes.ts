export const MODES = ["sprint", "waterfall"] as const;

export type Mode = (typeof MODES)[number];
