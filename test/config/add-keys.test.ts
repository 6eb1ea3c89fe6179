import { expect, test } from "vitest";
import { type NewKey, withKeys } from "../../src/config/add-keys.js";
import { configSchema } from "../../src/config/schema.js";
import { parseYaml } from "../../src/config/yaml.js";

const KEYS: NewKey[] = [
  { path: ["sandbox"], value: "bubblewrap", comment: "Why." },
  { path: ["forks", "enrol"], value: "true", comment: "Why." },
];
const read = (yaml: string) => parseYaml(yaml, configSchema, "drover.yaml");

test.each([
  ["no last line end", "# Mine\nverify:   make  # odd spacing"],
  ["Windows line ends and a byte-order mark", "\ufeffverify: make\r\nforks:\r\n  allowedPaths: [src] # mine\r\n"],
  ["a block with comments", "forks: # one\n    # two\n    allowed-paths:\n    - src\n# three\nverify: |\n  make\n"],
  ["a flow mapping", "verify: make\nforks: { allowedPaths: [src] } # mine\n"],
  ["an empty mapping", "verify: make\nforks: {}\n"],
  ["keys with no value", "Sandbox: # later\nforks:\nverify: make\n"],
  ["empty values", 'sandbox: "" # later\nforks:\n  enrol: ~\nverify: make\n'],
  ["JSON", '{\n  "verify": "make",\n  "forks": { "allowedPaths": ["src"] }\n}\n'],
  ["an indented top", "---\n  verify: make\n"],
])("keys are added to a file with %s, and its settings and comments stay", (_, yaml) => {
  const edited = withKeys(yaml, KEYS);

  const before = read(yaml);
  expect(read(edited)).toEqual({ ...before, sandbox: "bubblewrap", forks: { ...before.forks, enrol: true } });
  for (const comment of yaml.match(/#.*/g) ?? []) expect(edited).toContain(comment);
  expect(/(?<!\r)\n/.test(edited)).toBe(!yaml.includes("\r\n"));
});

test("a file is added to at its end, and not one byte of it changes", () => {
  const yaml = "# Mine\nverify:   'make'\n\n\nlanes: 2 # two\n";
  expect(withKeys(yaml, KEYS)).toBe(`${yaml}\n# Why.\nsandbox: bubblewrap\n\n# Why.\nforks: { enrol: true }\n`);
});

test.each([
  ["verify: make\nSANDBOX: [jail]\n", 'already sets "sandbox"'],
  ["verify: make\nforks: { enrol: false }\n", 'already sets "forks.enrol"'],
  ["verify: make\n...\n", '"sandbox" cannot be added'],
  ["verify: |+\n  make\n", '"sandbox" cannot be added'],
])("%j is refused", (yaml, why) => {
  expect(() => withKeys(yaml, KEYS)).toThrow(why);
});
