export const ROLES = [
  "assess",
  "spec",
  "spec-review",
  "plan",
  "plan-review",
  "implement",
  "review",
  "check",
  "fix",
  "test",
  "docs",
  "resolve",
  "coherence",
  "epic-review",
  "decompose",
  "probe",
] as const;

export type Role = (typeof ROLES)[number];

export const TIERS = ["frontier", "capable", "standard", "fast"] as const;

export type Tier = (typeof TIERS)[number];

/** What a role may change. Any other edit is discarded. */
export function editsOf(role: Role): "files" | "artifact" | "nothing" {
  if (role === "spec" || role === "plan") return "artifact";
  return ["implement", "test", "fix", "docs", "resolve"].includes(role) ? "files" : "nothing";
}
