/** The commands, by what a person is trying to do. */
const GROUPS: [aim: string, commands: string[]][] = [
  ["Get one task done", ["do"]],
  ["Try it, set it up", ["demo", "init", "doctor"]],
  ["Write an epic", ["plan", "import", "signoff", "sync"]],
  ["Have it built", ["drive", "pause", "resume"]],
  ["See how it goes", ["status", "log", "dashboard"]],
  ["Settle what waits", ["answer", "unblock", "allow", "rule-coherence"]],
  ["Change course", ["tell", "hold", "take", "hand-back", "revise"]],
  ["Undo or give up", ["revert", "cancel", "close"]],
  ["Automate it", ["janitor", "mcp"]],
  ["Share out work", ["work", "swarm", "forks", "lease", "serve"]],
];

const WIDTH = 22;

/** The text of `drover --help`, which fits in 24 lines of 80 columns. */
export function overview(commands: string[]): string {
  const row = (left: string, right: string): string => `${left.padEnd(WIDTH)}${right}`;
  const rest = commands.filter((name) => !GROUPS.some(([, names]) => names.includes(name)));
  const groups = [...GROUPS, ["More", rest] as const].flatMap(([aim, names]) => {
    const present = names.filter((name) => commands.includes(name));
    return present.length > 0 ? row(`${aim}:`, present.join(", ")) : [];
  });
  return [
    "Usage: drover [options] <command>",
    "Has coding agents take one task, or a whole epic, to a verified branch.",
    "",
    ...groups,
    "",
    "Options:",
    row("  -C <dir>", "run as if started in this folder"),
    row("  --json", "print JSON alone on standard output, errors included"),
    row("  -V, --version", "print the version"),
    row("  -h, --help", "after a command: what it does, with examples"),
    "",
    'Start with: drover do "Fix the typo in the greeting"',
    "",
  ].join("\n");
}
