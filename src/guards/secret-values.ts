export interface Secret {
  value: string;
  /** What a person is told in its place. */
  what: string;
}

const SECRET_WORD =
  /(^|_)(\w*(password|passwd|secret|token|apikey)|pass|passphrase|pwd|pw|keys?|credentials?|auth)(_|\d|$)/;
/** `TOKEN_URL` and `KEY_FILE` say something about a secret, and are not one. */
const ABOUT_A_SECRET =
  /_(url|uri|host|domain|endpoint|path|file|dir|name|user|username|email|header|prefix|type|mode|method|provider|algorithm|scopes?|ttl|expiry|issuer|audience|region)$/;
const MEANT_TO_BE_SEEN =
  /(^|_)(public|publishable|integrity|checksum|digest|hash|sha\d*|commit|revision|version)(_|$)|(^|_)id$/;
const PLACEHOLDER =
  /^[<{[$%].*[>}\]%]$|^\$[A-Z_]+$|(^|[^a-z])(your|change[-_]?(me|this)|replace[-_]?me|placeholder)([^a-z]|$)/i;
const WORD_OR_NUMBER = /^(\p{Lu}?\p{Ll}{0,11}|\p{Lu}{0,11}|[\d.:]{0,15}|\d+[a-z]{1,7})$/u;
const PLACE = /^([\w+.-]+:\/\/|\.{1,2}\/|~\/|localhost\b|\/[a-z]+\/)/;

const PASSWORD_IN_ADDRESS = /:\/\/[^/:@\s]*:([^/\s]+)@/g;
const SETTING = /^(?:export\s+|-\s+)?["']?([^\s"'=]+?)["']?\s*(?:=|:\s)\s*(.*)$/;
const JSON_SETTING = /"([^"\\]{1,200})"\s*:\s*"((?:[^"\\]|\\.)*)"/g;
const PEM = /-----BEGIN ([A-Z\d ]+)-----([^-]*(?:-[^-]+)*)-----END [A-Z\d ]+-----/g;

/** Whether a value could stand in honest code by chance, as `true`, `3000`, `postgres` and `changeme` do. */
export function isOrdinary(value: string): boolean {
  return value.length < 7 || WORD_OR_NUMBER.test(value) || PLACEHOLDER.test(value);
}

export function passwordsIn(text: string): string[] {
  return [...text.matchAll(PASSWORD_IN_ADDRESS)].map(([, password = ""]) => password);
}

/** The values of a file that `copy` names which are a key, a URL's password, or have a secret's name. */
export function secretsInCopy(path: string, text: string): Secret[] {
  const blocks = [...text.matchAll(PEM)].filter(([, kind]) => kind?.includes("PRIVATE"));
  const keyLines = blocks.flatMap(([, , body = ""]) => body.match(/(?<!\\)[A-Za-z\d+/]{40,}/g) ?? []);
  const settings = text
    .replace(PEM, "")
    .split(/\r?\n/)
    .flatMap((line) => settingsIn(line.trim().replace(/^#\s*/, ""), path));
  const values = [...keyLines, ...settings.flatMap(([name, value]) => secretsOf(name, value))];
  return [...new Set(values)].map((value) => ({ value, what: `a secret from ${path}` }));
}

/** A word that is alone on its line goes by the name of its file. */
function settingsIn(line: string, path: string): [name: string, value: string][] {
  const pairs = [...line.matchAll(JSON_SETTING)];
  if (pairs.length > 0 && /^[[{"]/.test(line)) return pairs.map(([, name = "", value = ""]) => [name, value]);
  const [, name, rest = ""] = SETTING.exec(line) ?? [];
  if (!name || /^[A-Za-z\d+/]{16,}=+$/.test(line)) {
    return /^[^\s]+[^\s:=\]{[]$|=$/.test(line) && !/\s|^\w+=$/.test(line.replace(/(?<=\w{16})=+$/, ""))
      ? [[path.replace(/^.*\//, "").replace(/\.txt$/, ""), line]]
      : [];
  }
  const [, double, single] = /^"((?:[^"\\]|\\.)*)"|^'([^']*)'/.exec(rest) ?? [];
  return [[name, double ?? single ?? rest.replace(/\s+#.*/, "")]];
}

function secretsOf(given: string, value: string): string[] {
  const name = given
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W+/g, "_")
    .toLowerCase();
  const passwords = passwordsIn(value).flatMap((password) => [password, unescaped(password)]);
  const isNamed = SECRET_WORD.test(name) && !ABOUT_A_SECRET.test(name) && !PLACE.test(value);
  const others = MEANT_TO_BE_SEEN.test(name) ? [] : isNamed ? [value] : keysIn(value);
  return [...passwords, ...others].filter((secret) => !isOrdinary(secret));
}

/** A key has a long run in which letters and digits keep taking turns. A model's or a bucket's name has none. */
function keysIn(value: string): string[] {
  const isRandom = (run: string): boolean => (run.match(/\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})/g) ?? []).length >= 3;
  const runs = (value.match(/[A-Za-z\d]{16,}/g) ?? []).filter(isRandom);
  return runs.length > 0 && /^[\w+/=.-]+$/.test(value) && !PLACE.test(value) ? [value] : runs;
}

function unescaped(password: string): string {
  try {
    return decodeURIComponent(password);
  } catch {
    return password;
  }
}

/** The value as it is, inside JSON, inside a URL, and in base64 at each of its three alignments. */
export function spellingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const encoded = [0, 1, 2]
    .map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)).toString("base64"))
    .filter((text) => text.length >= 12);
  return [...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(bytes.toString()), ...encoded])];
}
