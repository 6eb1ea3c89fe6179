import fc from "fast-check";
import { expect, test } from "vitest";
import { splitLines } from "../../src/workers/lines.js";
import { Scrubber } from "../../src/workers/scrubber.js";

test("however output is cut into pieces, it is scrubbed as if it were whole", () => {
  const secret = "lin_api_0123456789";
  const scrubber = new Scrubber({ LINEAR_API_KEY: secret });
  const parts = fc.array(fc.constantFrom(secret, "lin_api_", "\n", "🐑", " word "));
  const property = fc.property(parts, fc.integer({ min: 1, max: 40 }), (chosen, size) => {
    const characters = [...chosen.join("")];
    const written: Buffer[] = [];
    const stream = scrubber.stream((text) => written.push(Buffer.from(text)));
    while (characters.length > 0) stream.write(characters.splice(0, size).join(""));
    stream.end();
    expect(Buffer.concat(written).toString()).toBe(chosen.join("").replaceAll(secret, "[secret]"));
  });
  fc.assert(property, { seed: 1 });
});

test("a secret is scrubbed line by line and inside JSON, and an ordinary word is not one", () => {
  const scrubber = new Scrubber({
    DEPLOY_KEY: "first-line-of-a-key\r\nsecond-line-of-a-key",
    DB_PASSWORD: 'with"a\\quote-in-it',
    POSTGRES_PASSWORD: "postgres",
    EDITOR: "a-long-but-plain-value",
  });
  const text = JSON.stringify(["second-line-of-a-key", 'with"a\\quote-in-it', "postgres", "a-long-but-plain-value"]);
  expect(scrubber.scrub(text)).toBe('["[secret]","[secret]","postgres","a-long-but-plain-value"]');
});

test("a line too long to hold is dropped, and the next one is read", () => {
  const lines: string[] = [];
  const write = splitLines((line) => lines.push(line));
  for (const piece of ["o", "ne\n", ...Array(9).fill("x".repeat(1024 * 1024)), "x\ntwo\nunfinished"]) write(piece);
  expect(lines).toEqual(["one", "two"]);
});
