/** The value in a text, or undefined if it is not JSON. A schema then says what is wrong with it. */
export function jsonIn(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
