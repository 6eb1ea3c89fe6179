import { CredentialsError } from "../errors.js";

/** Checked here, because `fetch` would quote a malformed header, key and all, in its error. */
export function checkedKey(variable: string, value: string | undefined, hint: string): string {
  const key = value?.trim();
  if (!key) throw new CredentialsError(`${variable} is not set.`, hint);
  if (/[^\x20-\x7e]/.test(key)) throw new CredentialsError(`${variable} holds characters that no key has.`, hint);
  return key;
}
