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

/** Those of the keys that are set, in a form that compares equal however the file is laid out. */
export function picked(fields: Fields, keys: readonly string[]): string {
  return keys.flatMap((key) => (Object.hasOwn(fields, key) ? [JSON.stringify([key, fields[key]])] : [])).join("\n");
}
