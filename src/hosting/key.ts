import { CredentialsError } from "../errors.js";
import type { ServiceLogin, ServiceSecret } from "./services.js";

/**
 * The only way in which an adapter reads a credential, so that it can use none that `services.ts` does not declare. The
 * value is checked here, because `fetch` would quote a malformed header, key and all, in its error.
 */
export async function keyIn(
  variable: ServiceSecret | ServiceLogin,
  hint: string,
  otherwise?: () => Promise<string | undefined>,
): Promise<string> {
  const key = (process.env[variable] || (await otherwise?.()))?.trim();
  if (!key) throw new CredentialsError(`${variable} is not set.`, hint);
  if (/[^\x20-\x7e]/.test(key)) throw new CredentialsError(`${variable} holds characters that no key has.`, hint);
  return key;
}
