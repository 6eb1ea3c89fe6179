import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { secretsInFiles } from "../../src/workers/file-secrets.js";
import { Scrubber } from "../../src/workers/scrubber.js";
import { scratch, writeFiles } from "../support/repository.js";

const SECRET = "s3cr3t-Value/42";

function scrubberOf(files: Record<string, string>, paths = Object.keys(files)) {
  const root = scratch();
  writeFiles(root, files);
  return new Scrubber({}, secretsInFiles(root, paths));
}

test.each([
  `A=${SECRET}`,
  `\uFEFFA=${SECRET}\r\nB=1\r\n`,
  `export A = "${SECRET}" # a comment`,
  `A='${SECRET}'`,
  `A=${SECRET} # a comment`,
  `# OLD=${SECRET}`,
  `KEY="-----BEGIN KEY-----\\n${SECRET}\\n-----END KEY-----"`,
  `KEY="first-line\n${SECRET}"`,
  `-----BEGIN KEY-----\n${SECRET}\n-----END KEY-----`,
  `db:\n  password: ${SECRET}`,
  `{\n  "a": "${SECRET}",\n  "b": 1\n}`,
  `{"a":{"b":"${SECRET}"},"c":"x"}`,
  `//registry.example.com/:_authToken=${SECRET}`,
])("the value in %j is masked", (text) => {
  expect(scrubberOf({ file: text }).scrub(`got ${SECRET}.`)).toBe("got [secret].");
});

test("so are a password in an address, padded base64, a value of several words, and the files of a folder", () => {
  const files = { "keys/a": "URL=postgres://ada:pa55w0rd@db/app", "keys/b/c": "c2VjcmV0IQ==\nSEED=one two three" };
  expect(scrubberOf(files, ["keys"]).scrub("pa55w0rd, c2VjcmV0IQ==, one two three")).toBe(
    "[secret], [secret], [secret]",
  );
});

test("an ordinary word is masked only beside a name that makes it a secret", () => {
  const scrubber = scrubberOf({ ".env": "NODE_ENV=development\nPORT=3000\nDB_PASSWORD=postgres\nAPI_KEY=\n" });
  const plain = "NODE_ENV=development, postgres on 3000, API_KEY=";
  expect(scrubber.scrub(`${plain}, DB_PASSWORD=postgres`)).toBe(`${plain}, [secret]`);
});

test("a missing file and a pipe are passed over", () => {
  const root = scratch();
  execFileSync("mkfifo", [join(root, "pipe")]);
  expect(secretsInFiles(root, ["missing", "pipe"])).toEqual([]);
});
