import { parseManifest, picked } from "./manifest.js";

/** The part of a file that belongs to the tests, in a file that is mostly something else. */
interface TestPart {
  files: RegExp;
  of(text: string): string;
  /** `text`, with its part replaced by that of `donor`. */
  graft(text: string, donor: string): string;
}

const RUNNER_KEYS = ["jest", "mocha", "ava", "vitest", "tap", "c8", "nyc", "jasmine"];

function matching(files: RegExp, pattern: RegExp): TestPart {
  const of = (text: string): string => (text.match(pattern) ?? []).map((part) => part.trim()).join("\n\n");
  return { files, of, graft: (text, donor) => `${text.replace(pattern, "").trimEnd()}\n\n${of(donor)}\n` };
}

/** The sections of a TOML or INI file whose headings start so. */
function sections(heading: string): RegExp {
  return new RegExp(String.raw`^\[+\s*(?:${heading}).*(?:\r?\n(?!\[+[\w"' .:-]+\]+\s*(?:#.*)?$).*)*`, "gm");
}

const CARGO = matching(/(^|\/)Cargo\.toml$/, sections(String.raw`test\s*\]`));
const CARGO_TESTS_OFF = /^(autotests|test|doctest)\s*=\s*false/gm;

const PARTS: readonly TestPart[] = [
  {
    files: /(^|\/)package\.json$/,
    of: (text) => picked(parseManifest(text), RUNNER_KEYS),
    graft: (text, donor) => {
      const given = parseManifest(donor);
      const keys = Object.fromEntries(RUNNER_KEYS.map((key) => [key, given[key]]));
      return `${JSON.stringify({ ...parseManifest(text), ...keys }, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`;
    },
  },
  matching(/(^|\/)pyproject\.toml$/, sections(String.raw`tool\.(?:pytest|tox|coverage)\b`)),
  matching(/(^|\/)setup\.cfg$/, sections("tool:pytest|tox:|coverage:")),
  {
    files: CARGO.files,
    of: (text) => [CARGO.of(text), ...(text.match(CARGO_TESTS_OFF) ?? [])].join(""),
    graft: (text, donor) =>
      CARGO.graft(
        text.replace(CARGO_TESTS_OFF, (line) => (donor.includes(line) ? line : "")),
        donor,
      ),
  },
  matching(
    /\.rs$/,
    /^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub(?:\(\w+\))? )?mod \w+ \{\r?\n[\s\S]*?^\}$(?=\s*(?:[#/]|(?:pub|fn|mod|impl|use|struct|enum|const|static|trait|type)\b|(?![\s\S])))/gm,
  ),
  // Vite's config is the tests' too, once it has a `test` key.
  {
    files: /(^|\/)vite\.config\.\w+$/,
    of: (text) => /\btest\s*:[\s\S]*/.exec(text)?.[0] ?? "",
    graft: (_, donor) => donor,
  },
];

export function testPartOf(path: string): TestPart | undefined {
  return PARTS.find(({ files }) => files.test(path));
}
