import { isOrdinary, passwordsIn, type Secret } from "./secret-values.js";

const PREFIX = "@secretlint/secretlint-rule-";

/**
 * The recommended rules, each with a hint: something that all of its findings contain. Loading secretlint takes longer
 * than all the guards together, so a rule runs only on a text that has its hint.
 *
 * Two are left out. `filter-comments` would let an agent silence the rest. `gcp` reads files from the disk, and
 * `privatekey` finds the key in a service account's JSON too.
 */
export const RULES: Readonly<Record<string, { hint: RegExp; what: string }>> = {
  aws: { hint: /secret_?access_?key/i, what: "an AWS secret key" },
  privatekey: { hint: /PRIVATE KEY/, what: "a private key" },
  npm: { hint: /npm_\w{36}|_authToken=|:x-oauth-basic@/, what: "a token for npm" },
  basicauth: { hint: /:\/\/[\w-]{1,256}:[\w-]{1,256}@/, what: "an address with a password" },
  slack: { hint: /xox[bpaor]-|xapp-|hooks\.slack\.com/i, what: "a Slack token or webhook" },
  sendgrid: { hint: /SG\.\w+\./, what: "a SendGrid key" },
  shopify: { hint: /shp(pa|ca|at|ss)_/, what: "a Shopify key" },
  github: { hint: /gh[pousr]_\w{36}|github_pat_/, what: "a GitHub token" },
  openai: { hint: /T3BlbkFJ/, what: "an OpenAI key" },
  anthropic: { hint: /sk-ant-api/, what: "an Anthropic key" },
  linear: { hint: /lin_api_/, what: "a Linear key" },
  "1password": { hint: /ops_ey/, what: "a 1Password token" },
  "database-connection-string": {
    hint: /:\/\/[^:/\s]{1,100}:[^@/\s]{1,200}@/,
    what: "a database address with a password",
  },
};

/** What secretlint finds in a text. Some of its rules go by the file's name. */
export async function lintedSecrets(path: string, content: string): Promise<Secret[]> {
  const hinted = Object.entries(RULES).filter(([, { hint }]) => hint.test(content));
  if (hinted.length === 0) return [];
  const library = await import("./secretlint-library.js");
  const whats = new Map(hinted.map(([name, { what }]) => [PREFIX + name, what]));
  const rules = library.rules.filter(({ meta }) => whats.has(meta.id)).map((rule) => ({ id: rule.meta.id, rule }));
  const { messages } = await library.lintSource({
    // The name goes into labels of secretlint's own, which a line break would spoil.
    source: { content, filePath: path.replace(/\s/g, "_"), contentType: "text" },
    options: { config: { rules }, noPhysicFilePath: true },
  });
  return messages.flatMap(({ ruleId, data = {} }) => {
    // The range of some findings is off, but each one's data ends with what was matched.
    const { typeName: _, ...matched } = data as Record<string, string>;
    const text = String(Object.values(matched).at(-1)).trim();
    const [value = text] = passwordsIn(text);
    const isOnThisMachine = /@(localhost|127\.0\.0\.1|\[::1\])(?![\w.-])/.test(text);
    return isOrdinary(value) || isOnThisMachine ? [] : [{ value, what: whats.get(ruleId) ?? "a secret" }];
  });
}
