/** Undefined if the text is not JSON. */
export function jsonIn(text: string, reviver?: (key: string, item: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}
