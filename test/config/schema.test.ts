import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { configSchema } from "../../src/config/schema.js";

test("drover.schema.json is current (npx vitest run test/config/schema --update writes it)", async () => {
  const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7" });
  expect(schema).toMatchObject({ required: ["verify"], additionalProperties: false });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot("../../drover.schema.json");
});

test("the manual has a row for every key", () => {
  const manual = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8");
  const keys = Object.keys(z.toJSONSchema(configSchema, { io: "input" }).properties ?? {});
  expect(keys).toContain("verify");
  expect(keys.filter((key) => !manual.includes(`| \`${key}`))).toEqual([]);
});
