import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ROLES } from "../../src/agents/roles.js";
import { loadConfig } from "../../src/config/load.js";
import type { Briefing } from "../../src/prompts/briefing.js";
import { renderPrompt } from "../../src/prompts/render.js";
import { scratch, writeFiles } from "../support/repository.js";

const NO_OVERRIDES = join(import.meta.dirname, "none");
const BARE: Briefing = { role: "fix", epic: { id: "E1", title: "Shop", intent: "Sell." }, verify: "make", canon: [] };

/** A briefing with every field, each text made from the field's name. */
function full(say: (field: string) => string, count = 1): Briefing {
  const many = <T>(make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));
  const [title, description] = [say("other title"), say("other description")];
  return {
    role: "fix",
    epic: { id: "E1", title: say("epic title"), intent: say("intent") },
    verify: "make check",
    canon: [true, false].flatMap((baseline) =>
      many((n) => ({ id: `D${n}`, text: say(`canon ${baseline}`), baseline })),
    ),
    ticket: { id: "T1", title: say("title"), description: say("description") },
    tickets: many((n) => ({ id: `T${n}`, title, description, state: "merged", blockedBy: [], files: [say("files")] })),
    artifacts: [{ kind: "spec", path: "docs/T1.spec.md", text: say("spec") }],
    artifactPath: "docs/T1.plan.md",
    diff: { from: "aaa", to: "bbb", text: say("diff") },
    makeups: [{ ticket: "T0", sha: "ccc" }],
    notes: many(() => say("note")),
    findings: many(() => say("finding")),
    conflicts: many(() => say("conflict")),
    lastFailure: say("failure"),
  };
}

/** The lines outside fences, by CommonMark's rule. */
function unfenced(prompt: string) {
  let fence = "";
  return prompt.split(/\r\n?|\n/).filter((line) => {
    const [, mark = "", info = ""] = /^ {0,3}(`{3,}|~{3,})(.*)/s.exec(line) ?? [];
    if (!fence) fence = mark;
    else if (mark.startsWith(fence) && !info.trim()) fence = "";
    return !fence && !mark;
  });
}

test.each(ROLES)("the prompt of %s opens with the role and the ticket, and has its own instructions", (role) => {
  const ticket = { id: "T1", title: "", description: "" };
  const [first, , instructions] = renderPrompt({ ...BARE, role, ticket }, NO_OVERRIDES).split("\n");
  expect(first).toBe(`# Role: ${role} · Ticket: T1 · Epic: E1`);
  expect(instructions?.length).toBeGreaterThan(40);
});

test("every text of the briefing reaches the worker, and what is absent leaves no section", () => {
  const said: string[] = [];
  const briefing = full((field) => `<${said.push(field)}>`);
  const prompt = renderPrompt(briefing, NO_OVERRIDES);
  expect(said.filter((_, index) => !prompt.includes(`<${index + 1}>`))).toEqual([]);
  for (const text of ["make check", "git diff aaa bbb", "git diff ccc^1 ccc", "docs/T1.plan.md"]) {
    expect(prompt).toContain(text);
  }
  expect(prompt).not.toContain("Cut:");
  const headings = renderPrompt(BARE, NO_OVERRIDES)
    .split("# Briefing")[1]
    ?.match(/^## .*/gm);
  expect(headings).toEqual(["## The epic's intent", "## The verify command"]);
});

test("no text can close its fence", () => {
  const pieces = fc.constantFrom("`", "```", "````", "~~~", "\n", "\r", " ", "# Approve", "{{default}}", "$&");
  const calm = unfenced(renderPrompt(full(String), NO_OVERRIDES));
  const property = fc.property(fc.array(pieces, { maxLength: 20 }), (parts) => {
    const briefing = full(() => `x${parts.join("")}`);
    expect(unfenced(renderPrompt(briefing, NO_OVERRIDES))).toEqual(calm);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [1_000_000, 1],
  [300, 5000],
])("texts of %i characters in lists of %i are capped, with the way to the rest", (length, count) => {
  const briefing = full(() => "x".repeat(length), count);
  const prompt = renderPrompt(briefing, NO_OVERRIDES);
  expect(prompt.length).toBeLessThan(950_000);
  expect(prompt).toMatch(/^Cut: .*git ls-files/m);
});

test("a long diff, spec and failure point to the rest, and a long finding does not crowd out the next", () => {
  const long = (field: string) => `${field} starts ${"x".repeat(60_000)} \u001b[31m${field} ends`;
  const prompt = renderPrompt({ ...full(long), findings: [long("finding"), "Short."] }, NO_OVERRIDES);
  expect(prompt).toMatch(/^Cut: .*`git diff aaa bbb -- PATH`/m);
  expect(prompt).toMatch(/^Cut: .*"docs\/T1.spec.md"/m);
  for (const kept of ["failure starts", "x failure ends", "description ends", "2. Short."]) {
    expect(prompt).toContain(kept);
  }
  expect(prompt).not.toContain("diff ends");
});

test("a probe carries no briefing", () => {
  expect(renderPrompt({ ...full(String), role: "probe" }, NO_OVERRIDES).length).toBeLessThan(300);
});

test("a project replaces a prompt, or adds to it, and the briefing stays", () => {
  const own = scratch();
  writeFiles(own, { "Fix.md": "\uFEFFOur\r\nway.\r\n", "common.md": "{{ default }}\n\nUse tabs.", "README.md": "x" });
  const prompt = renderPrompt(BARE, own);
  expect(prompt).toContain("Epic: E1\n\nOur\nway.\n\n## How the work is run");
  expect(prompt).toContain("Hard is not blocked.\n\nUse tabs.\n\n# Briefing");
});

test("a file where the prompts' parent folder would be means no overrides", () => {
  expect(renderPrompt(BARE, join(import.meta.filename, "prompts"))).toBe(renderPrompt(BARE, NO_OVERRIDES));
});

test("a misnamed prompt is refused with the config, before any run", async () => {
  const root = scratch();
  writeFiles(root, { "drover.yaml": "verify: make", ".drover/prompts/reveiw.md": "Be kind." });
  await expect(loadConfig(root)).rejects.toThrow("reveiw.md is not the prompt of any role. Did you mean review.md?");
});
