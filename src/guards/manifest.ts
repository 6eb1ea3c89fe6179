type Fields = Record<string, unknown>;

/** These run the project's own code in an install. */
export const INSTALL_SCRIPTS = [
  "preinstall",
  "install",
  "postinstall",
  "prepublish",
  "preprepare",
  "prepare",
  "postprepare",
];

export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

/** The fields of a package.json. One that is missing or broken has none. */
export function parseManifest(text: string | undefined): Fields {
  try {
    return fieldsOf(JSON.parse((text ?? "").replace(/^\uFEFF/, "")));
  } catch {
    return {};
  }
}

/** The same for JSON that may have comments, and commas after a last item. */
export function parseWithComments(text: string | undefined): Fields {
  const plain = (text ?? "").replace(/("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, "$1");
  return parseManifest(plain.replace(/("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])/g, "$1"));
}

/** A setting that may be one item or a list of them. */
export function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}

/** Those of the earlier items that are still there. With it, a list may gain items, but not lose or change one. */
export function kept(now: unknown, old: unknown): unknown[] {
  const present = new Set(listOf(now).map((item) => JSON.stringify(item)));
  return listOf(old).filter((item) => present.has(JSON.stringify(item)));
}

/** Those of the keys that are set, in a form that compares equal however the file is laid out. */
export function picked(fields: Fields, keys: readonly string[]): string {
  return keys.flatMap((key) => (Object.hasOwn(fields, key) ? [JSON.stringify([key, fields[key]])] : [])).join("\n");
}
