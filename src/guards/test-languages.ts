/** How tests are written in a language. The patterns are matched against text whose comments and strings are blank. */
interface Language {
  files: RegExp;
  /** Comments, which are the first group, and strings. */
  quoted: RegExp;
  /** The line that opens a test. The match ends where the test's name starts. */
  test: RegExp;
  /** An attribute that must come with that line. */
  attribute?: RegExp;
  /** The line that opens a class, module or suite, whose skipping holds for the tests inside. */
  group?: RegExp;
  skip: RegExp;
  /** What turns off a whole file. This one sees comments and strings too. */
  skipFile?: RegExp;
  only?: RegExp;
}

const STRINGS = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const SLASH_COMMENTS = String.raw`(//.*|/\*[^]*?\*/)`;
const quoted = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "gm");

const JS_CALL = String.raw`(?:\.\w+(?:\((?:[^()]|\([^()]*\))*\)(?=[.(]))?)*\s*\(\s*(?=["'\x60]|$)`;

export const LANGUAGES: readonly Language[] = [
  {
    files: /\.[cm]?[jt]sx?$/,
    quoted: quoted(
      SLASH_COMMENTS,
      STRINGS,
      String.raw`\x60(?:[^\x60\\]|\\[^])*\x60`,
      String.raw`(?<=[(,=:]\s?)/(?:[^/\\\n]|\\.)+/`,
    ),
    test: new RegExp(
      String.raw`(?<![\w.$])(?:[xf]?it|x?test|specify|(?:t|Deno)\.test)(?!\.(?:describe|step|use|extend|before|after))${JS_CALL}`,
    ),
    group: new RegExp(String.raw`(?<![\w.$])(?:[xf]?describe|x?context|suite|test\.describe)${JS_CALL}`),
    skip: /\b(?:it|test|specify|describe|context|suite|this|t|ctx)(?:\.\w+)*\.(?:skip|skipIf|runIf|todo|fixme|fails|failing)\b|(?<![\w.])x(?:it|test|describe|context)\b|["'`]\s*,\s*\{[^{}]*\b(?:skip|todo)\s*:(?!\s*false)|(?<![\w.])(?:skip|pending)\(\s*[)"'`]/g,
    skipFile: /^process\.exit\(0?\)(?=[\s;]*[^\s;])/gm,
    only: /\b(?:it|test|specify|describe|context|suite)(?:\.\w+)*\.only\b|(?<![\w.])f(?:it|describe)\s*\(\s*["'`]|["'`]\s*,\s*\{[^{}]*\bonly\s*:\s*true/g,
  },
  {
    files: /\.py$/,
    quoted: quoted("(#.*)", `"""[^]*?"""|'''[^]*?'''`, STRINGS),
    test: /^\s*(?:async\s+)?def\s+(?=test)/,
    group: /^\s*class\s+/,
    skip: /@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure)\b|\b(?:pytest\.(?:skip|xfail)|skipTest)\(|\bmark\.(?:skip|skipif|xfail)\b|\braise\s+(?:\w+\.)?SkipTest|__test__\s*=\s*False/g,
    skipFile:
      /^(?:pytestmark\b.*\b(?:skip|xfail)|pytest\.(?:skip|importorskip)\(|raise .*SkipTest|__test__\s*=\s*False)|allow_module_level\s*=\s*True/gm,
  },
  {
    files: /\.go$/,
    quoted: quoted(SLASH_COMMENTS, STRINGS, "`[^`]*`"),
    test: /^func\s+(?:\([^)]*\)\s*)?(?=(?:Test(?!Main\b)|Fuzz|Example)(?![a-z]))|\bt\.Run\((?=")/,
    skip: /\.Skip(?:f|Now)?\(/g,
    skipFile: /^\/\/(?:go:build| \+build) |^func TestMain\((?![\s\S]*\.Run\(\))/gm,
  },
  {
    files: /\.rs$/,
    quoted: quoted(SLASH_COMMENTS, String.raw`\br#"[^]*?"#|\br"[^"]*"|"(?:[^"\\]|\\[^])*"|'(?:[^'\\\n]|\\.)'`),
    test: /\bfn\s+|\bmod\s+(?=\w+;)/,
    attribute: /#\[(?:(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b|cfg\(test\)\]\s*(?:pub\s+)?mod\b)/,
    group: /\bmod\s+(?=\w+\s*\{)/,
    skip: /#\[(?:ignore|should_panic|cfg_attr\(.*\bignore|cfg\((?!test\)))/g,
    skipFile: /^#!\[cfg\((?!test\))/gm,
  },
  {
    files: /\.(java|kt)$/,
    quoted: quoted(SLASH_COMMENTS, `"""[^]*?"""`, STRINGS),
    test: /\b(?:void|fun)\s+/,
    attribute: /@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest)\b|\bpublic void test/,
    group: /\bclass\s+/,
    skip: /@(?:\w+\.)*(?:Disabled\w*|Ignore|Enabled\w+)\b|\benabled\s*=\s*false|\bassume(?:True|False|That)\(/g,
  },
  {
    files: /\.rb$/,
    quoted: quoted("(#.*|^=begin[^]*?^=end)", STRINGS),
    test: /^\s*(?:def\s+(?=test_)|(?:[xf]?(?:it|specify|scenario)|test)[\s(]+(?=["']))/,
    group: /^\s*(?:class|(?:RSpec\.)?[xf]?(?:describe|context))\b/,
    skip: /^[ \t]*(?:skip|pending|omit|x(?:it|specify|scenario|describe|context))\b(?!\s*=)|,\s*(?:skip:|:skip\b)/gm,
    only: /^[ \t]*f(?:it|specify|describe|context)\b[\s(]+["'A-Z]|,\s*(?:focus:\s*true|:focus\b)/gm,
  },
  {
    files: /\.(sh|bash|bats)$/,
    quoted: quoted(String.raw`((?<!\S)#.*)`, STRINGS),
    test: /^\s*(?:@test\s+|(?:function\s+)?(?=test\w*\s*\(\)))/,
    skip: /^[ \t]*(?:skip|startSkipping)\b(?!=)/gm,
    skipFile: /^exit(?: 0| 77)?[ \t]*(?:#.*)?\r?\n(?=\s*\S)/gm,
  },
];
