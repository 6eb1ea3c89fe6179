export const LONGEST_TTL_MS = 365 * 86_400_000;

// Half of a surrogate pair has no UTF-8 form, so two ids that differed only there would be stored alike.
const textOf =
  (pattern: RegExp) =>
  (value: unknown): boolean =>
    typeof value === "string" && pattern.test(value);

export const isId = textOf(/^[^\p{Cc}\p{Cs}]{1,200}$/u);
export const isReason = textOf(/^[^\p{Cc}\p{Cs}]{1,1000}$/u);
export const isKey = textOf(/^[^\p{Cc}\p{Cs}]{16,1000}$/u);

export function isMetadata(value: unknown): boolean {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  if (Object.hasOwn(value, "__proto__")) return false;
  const isText = Object.values(value).every((each) => typeof each === "string");
  return isText && Buffer.byteLength(JSON.stringify(value)) <= 4096;
}
