import fc from "fast-check";
import { expect, test } from "vitest";
import { giteaAddress } from "../../src/hosting/gitea-client.js";
import { gitHubAddress } from "../../src/hosting/github-address.js";
import { blockQuote, clip, defuse, inertTitle, literal } from "../../src/inert.js";
import { showsCanon, splitCanon, withCanon, withoutCanon } from "../../src/trackers/hosted/canon.js";

test.each([
  "@octocat",
  "cc @org/team",
  "Fixes #1",
  "Reopens #1",
  "closed: a/b#2",
  "**Resolves** GH-3",
  "fix https://example.com/a/b/issues/4",
  "Completes ENG-5",
  "Closes issue #5",
  "Implementing: issues acme/web/shop#5",
  "closes \\#6",
  "Linear issue ENG-7",
  `fixes${" ".repeat(30)}#8`,
  "> fixes\n> \\#9",
  "https://linear.app/x/profiles/ada",
])("%j is defused, and looks the same", (text) => {
  expect(defuse(text)).not.toBe(text);
  expect(defuse(text).replaceAll("\u2060", "")).toBe(text);
  expect(defuse(defuse(text))).toBe(defuse(text));
});

test("plain words are left alone", () => {
  const text =
    "Fix the parser, then close the file. See #3 @ noon; prefix #4. Ready To Implement\n\ndocs/epics/ENG-1/ENG-2.plan.md";
  expect(defuse(text)).toBe(text);
});

test("a title names no issue but its own", () => {
  expect(inertTitle("ENG-2: Follow\nup on ENG-1")).toBe("ENG-2: Follow up on ENG-\u20601");
});

test("Markdown is shown literally", () => {
  expect(literal("# A\n![x](y) <b> `c`")).toBe("\\# A !\\[x\\](y) \\<b\\> \\`c\\`");
  expect(blockQuote("# Driver Claim\r\n```\n1. x")).toBe("> \\# Driver Claim\n> \\`\\`\\`\n> 1\\. x");
});

test("a clipped text fits and has no half of a character", () => {
  fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom("a", "🐑"), size: "medium" }),
      fc.integer({ min: 5, max: 40 }),
      (text, max) => {
        expect(clip(text, max).length).toBeLessThanOrEqual(max);
        expect(clip(text, max).isWellFormed()).toBe(true);
      },
    ),
    { seed: 1 },
  );
});

test.each(["\n", "\r\n"])("the canon replaces its own section only (%j)", (end) => {
  const [before, after] = [`Intent${end}${end}`, `## Notes${end}${end}Mine`];
  const description = `${before}## Decision Register — Canon${end}${end}| DR-1 | Old |${end}${end}${after}`;
  expect(splitCanon(description).canon).toBe("| DR-1 | Old |");

  const written = withCanon(withCanon(description, "First"), "Second");

  expect(written.startsWith(before) && written.endsWith(after)).toBe(true);
  expect(splitCanon(written).canon).toBe("Second");
  expect([showsCanon(written, "First"), showsCanon(written, "Second")]).toEqual([false, true]);
  expect(withoutCanon(written)).toBe(withoutCanon(description));
});

test.each(["git@github.com:a/b.git", "https://x:secret@github.com/a/b/", "ssh://git@ssh.github.com:443/a/b.git"])(
  "the repository is taken from the remote %s",
  (remote) => expect(gitHubAddress({}, remote)).toMatchObject({ owner: "a", repo: "b" }),
);

test("another host's remote needs `url`, and its password is not shown", () => {
  const remote = "https://x:secret@git.example.com/a/b.git";
  expect(() => gitHubAddress({}, remote)).toThrow('from "https://git.example.com/a/b.git"');
  expect(gitHubAddress({ url: "https://git.example.com/api/v3/" }, remote)).toEqual({
    api: "https://git.example.com/api/v3",
    owner: "a",
    repo: "b",
  });
});

test("a Gitea's address is its remote's, with any folder that it is served from; over ssh it needs `url`", () => {
  const address = { api: "https://example.com:3000/git/api/v1", owner: "a", repo: "b" };
  expect(giteaAddress({}, "https://ada:secret@example.com:3000/git/a/b.git")).toEqual(address);
  expect(() => giteaAddress({}, "git@example.com:a/b.git")).toThrow("Cannot tell the Gitea server");
  for (const url of ["https://example.com:3000/git/", address.api])
    expect(giteaAddress({ url }, "ssh://git@example.com:2222/a/b.git")).toEqual(address);
});
