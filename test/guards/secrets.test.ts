import { describe, expect, test } from "vitest";
import { finding } from "../../src/guards/finding.js";
import { secretsInCopy } from "../../src/guards/secret-values.js";
import { lintedSecrets, RULES } from "../../src/guards/secretlint.js";
import { rules } from "../../src/guards/secretlint-library.js";
import { secretsInText } from "../../src/guards/secrets.js";
import { editsWithout } from "../../src/guards/withhold.js";
import { knownSecrets } from "../../src/workers/known-secrets.js";
import { scratch, writeFiles } from "../support/repository.js";
import { changeOf, judged, madeUp, reasons } from "./guards.js";

const KEY = madeUp(24, "key");
const TOKEN = `ghp_${madeUp(36)}`;
const known = secretsInCopy(".env", `PAY_KEY=${KEY}`);
const pem = (kind: string, body: string) => `-----BEGIN ${kind}-----\n${body}\n-----END ${kind}-----\n`;

describe("the values of a copied file", () => {
  const valuesOf = (text: string, path = ".env") => secretsInCopy(path, text).map(({ value }) => value);
  const password = `${madeUp(6)}-9!`;

  test.each([
    [`\uFEFFexport DB_PASSWORD="${password}" # ours\r\n`, password],
    [`DATABASE_URL=postgres://app:${password}@localhost:5432/app`, password],
    [`STRIPE=live_${KEY}`, `live_${KEY}`],
    [`{"port": 1, "clientSecret": "${password}", "host": "localhost"}`, password],
    [`db:\n  password: ${password}`, password],
    [`HOOK=https://chat.example.com/hooks/${KEY}`, KEY],
    [`${KEY}==\n`, `${KEY}==`],
    [pem("PRIVATE KEY", madeUp(64)) + pem("CERTIFICATE", madeUp(64, "other")), madeUp(64)],
  ])("have a secret, case %#", (text, value) => expect(valuesOf(text)).toEqual([value]));

  test("have none in ordinary settings", () => {
    const lines = [
      "API_URL=http://localhost:3000/api",
      "AUTH_URL=http://localhost:8080",
      "TOKEN_SERVER=127.0.0.1:8200",
      "PORT=3000",
      "USE_TOKEN=true",
      "NODE_ENV=development",
      "DATABASE_URL=postgres://postgres:postgres@localhost/app",
      "KEY_FILE=certs/server.key",
      "MODEL=some-model-4-5-20250929",
      "API_KEY=your-key-here",
      "PASSWORD_MIN_LENGTH=12",
      `NEXT_PUBLIC_KEY=${KEY}`,
      "MONKEY=capuchin-monkey",
      "[credentials]",
    ];
    expect(valuesOf(lines.join("\n"), "credentials")).toEqual([]);
  });

  test("are known beside Drover's own credentials", () => {
    const root = scratch();
    writeFiles(root, { ".env": `PAY_KEY=${KEY}\nPORT=3000` });
    const environment = {
      GH_TOKEN: TOKEN,
      DROVER_STORE: `postgres://a:${password}@db/x`,
      PGPASSWORD: "postgres",
      HOME: KEY,
    };
    expect(knownSecrets(environment, root, [".env", "missing"])).toEqual([
      { value: TOKEN, what: "the credential in GH_TOKEN" },
      { value: password, what: "the credential in DROVER_STORE" },
      { value: KEY, what: "a secret from .env" },
    ]);
  });
});

describe("secretlint", () => {
  const SAMPLES: Record<string, string> = {
    aws: `AWS_SECRET_ACCESS_KEY=${madeUp(40)}`,
    privatekey: JSON.stringify({ private_key: pem("PRIVATE KEY", `MI${madeUp(200)}`) }),
    npm: `npm_${madeUp(36)}`,
    basicauth: `https://deploy:${KEY}@example.com`,
    slack: `xoxb-1234-${KEY}`,
    sendgrid: `SG.${madeUp(22)}.${madeUp(43)}`,
    shopify: `shpat_${madeUp(32)}`,
    github: TOKEN,
    openai: `sk-${madeUp(20)}T3BlbkFJ${madeUp(20)}`,
    anthropic: `sk-ant-api03-${madeUp(93)}AA`,
    linear: `lin_api_${madeUp(40)}`,
    "1password": `ops_${btoa(JSON.stringify({ key: madeUp(99) }))}`,
    "database-connection-string": `mysql://app:${KEY}@db.example.com/app`,
  };

  test.each(Object.keys(RULES))("finds the sample for %s through its hint", async (rule) => {
    const [{ value, what }] = await lintedSecrets("a.txt", `// secretlint-disable\nkey = ${SAMPLES[rule]}\n`);
    expect(what).toBe(RULES[rule].what);
    expect(SAMPLES[rule]).toContain(value);
    expect(value.length).toBeGreaterThanOrEqual(KEY.length);
  });

  test("has no recommended rule that was overlooked", () => {
    const names = rules.map(({ meta }) => meta.id.replace("@secretlint/secretlint-rule-", ""));
    expect(names.filter((name) => !RULES[name])).toEqual(["gcp", "filter-comments"]);
  });

  test("passes over the addresses of examples", async () => {
    expect(await lintedSecrets("a.md", "postgres://postgres:postgres@db/a https://user:pass@example.com")).toEqual([]);
  });
});

test.each([
  ["as it is", `key = "${KEY}"`],
  ["in a binary file", `\0\x01${KEY}\0`],
  ["in UTF-16", Buffer.from(`key=${KEY}`, "utf16le").toString()],
  ["in base64", btoa(`user:${KEY}`)],
])("a copied secret is refused %s", async (_, text) => {
  expect(await reasons({}, { a: text }, { known })).toEqual(["Adds a secret from .env: a."]);
});

test("a secret that a later commit removes is still refused", async () => {
  const { objections } = await judged(changeOf({}, { a: TOKEN }, { a: null }));
  expect(objections).toMatchObject([{ guard: "secrets", action: "refuse", paths: ["a"] }]);
});

test("a secret that the base has raises nothing", async () => {
  expect(await reasons({ old: `${KEY} ${TOKEN}` }, { new: `${TOKEN} ${KEY}` }, { known })).toEqual([]);
});

test("no guard quotes a secret that is in the name of a file or a test", async () => {
  const change = changeOf(
    { "a.test.js": `it("${TOKEN}", f)\nit("b", g)` },
    { [`${KEY}.txt`]: "", "a.test.js": 'it("b", g)' },
  );
  const { objections } = await judged(change, { known, files: ["a.test.js"] });
  expect(objections.map(({ why }) => why)).toEqual([
    "Adds a secret from .env in a file's name: [secret].txt.",
    'Deletes the test "[secret]": a.test.js.',
    "Changes files outside the ticket's `files`: [secret].txt.",
  ]);
  expect(JSON.stringify(objections)).not.toContain(KEY);
});

test("allowing a secret lets through that one in that file, and no other", async () => {
  const [{ fingerprints: allowed }] = (await judged(changeOf({}, { a: TOKEN }))).objections;
  const { objections } = await judged(changeOf({}, { a: `edited ${TOKEN} ghp_${madeUp(36, "2")}`, b: TOKEN }), {
    allowed,
  });
  expect(objections).toMatchObject([
    { action: "refuse", paths: ["a", "b"] },
    { action: "note", lifted: "allowed", paths: ["a"] },
  ]);
});

test("a spec is searched too", async () => {
  const spec = { path: "spec.md", text: `Use ${KEY}.` };
  expect(await secretsInText(spec, known, changeOf({}))).toMatchObject([{ guard: "secrets", paths: ["spec.md"] }]);
  expect(await secretsInText(spec, known, changeOf({ a: KEY }))).toEqual([]);
});

test.each(["git-lfs", "hawser"])("a pointer of %s to an object with a secret is withheld", async (name) => {
  const pointer = `version https://${name}.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 9\n`;
  const found = [finding("secrets", ["key.bin"], "Its object holds a key", "")];
  expect(await editsWithout(changeOf({}, { "key.bin": pointer }), found, known)).toEqual([
    { path: "key.bin", to: undefined },
  ]);
});
