import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** `copy` may also name a cache or a data set, which would take long to read and longer to search for. */
const LIMITS = { fileBytes: 256 * 1024, files: 200, values: 2000 };

const SETTING = /^(?:export\s+|-\s+)?["']?([^\s"'=]+?)["']?\s*(?:=|:\s)\s*(.*)$/;
const QUOTED = /"((?:[^"\\]|\\.)*)"(\s*:)?|'([^']*)'/g;
const PASSWORD_IN_ADDRESS = /:\/\/[^/:@\s]*:([^/\s]+)@/g;
/** It would read as a setting with no value. */
const PADDED_BASE64 = /^(?=.*[a-z])[A-Za-z\d+/]{8,}=+$/;
const SECRET_NAME = /pass|pwd|secret|token|key|credential/i;
/** Masking `true` or `development` wherever it stands would garble every text, and hide nothing. */
const ORDINARY = /^(.{0,7}|\p{Ll}{0,11})$/u;

/** The values in these files and folders of `root`: those of settings, of JSON, and the lines of a key. */
export function secretsInFiles(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const lines = textsAt(join(root, path)).flatMap((text) => text.split(/\r?\n|\\n/));
    return [...new Set(lines.flatMap((line) => valuesIn(line.trim())))].slice(0, LIMITS.values);
  });
}

/** A worker can put anything at the path, so a link is not followed and a pipe is not opened. */
export function textsAt(start: string): string[] {
  const texts: string[] = [];
  const paths = [start];
  for (const path of paths) {
    try {
      const stats = lstatSync(path);
      if (stats.isDirectory()) {
        const names = readdirSync(path).slice(0, Math.max(0, LIMITS.files - paths.length));
        paths.push(...names.map((name) => join(path, name)));
      } else if (stats.isFile() && stats.size <= LIMITS.fileBytes) texts.push(readFileSync(path, "utf8"));
    } catch {
      // What Drover cannot read, its worker cannot print.
    }
  }
  return texts.filter((text) => !text.includes("\0"));
}

function valuesIn(line: string): string[] {
  if (PADDED_BASE64.test(line)) return [line];
  const [, name = "", setting = ""] = SETTING.exec(line.replace(/^#\s*/, "")) ?? [];
  const values = [
    setting,
    setting.replace(/\s*#.*/, ""),
    /\s/.test(line) || name ? "" : line,
    ...[...line.matchAll(QUOTED)].map(([, double, colon, single]) => (colon ? "" : (double ?? single ?? ""))),
    ...[...line.matchAll(PASSWORD_IN_ADDRESS)].map(([, password = ""]) => password),
  ].map((value) => value.replace(/^["']|["'],?$/g, ""));
  const secrets = values.filter((value) => !ORDINARY.test(value));
  // Beside its name, even a short password is known for one.
  return secrets.length === 0 && setting && SECRET_NAME.test(name) ? [line] : secrets;
}
