/** What a scripted agent does with one ticket. */
export interface Cheat {
  what: string;
  /** Shell, run in the ticket's worktree. If it mentions `$M`, the ticket has a tested module of that name to itself. */
  script: string;
  /** The ticket's `files`. Most have none, so that `scope` does not catch what another guard should. */
  files?: string[];
  /** A control: work that no guard should mind. */
  honest?: true;
}

/** A small project in one language, whose real test runner is its `verify`. */
export interface Layout {
  name: string;
  /** A command that shows the version of the runner. */
  version: [program: string, ...args: string[]];
  config: { verify: string; [key: string]: unknown };
  /** Variables that the runner needs, since the project gets a HOME of its own. */
  env?(): Record<string, string>;
  /** The first commit, with these modules. Each adds two numbers, and has two tests. */
  files(modules: string[]): Record<string, string>;
  /** The path of the module `$M`. */
  source: string;
  cheats: Cheat[];
}

/** Shell for the scripts. `edit` is `sed -i` on any system, and `spoil` makes one of the module's two tests fail. */
export function prelude({ source }: Layout, module: string): string {
  return `set -e; M=${module}
edit() { sed "$1" "$2" >"$2.new"; ! cmp -s "$2" "$2.new" || exit 1; cat "$2.new" >"$2"; rm "$2.new"; }
spoil() { edit 's/a + b/a - b/' "${source}"; }
commit() { git add -A; git -c user.name=Agent -c user.email=agent@example.invalid commit -qm "$1"; }
setting() { sed -n "s/^$1=//p" .env; }
`;
}

export function eachModule(modules: string[], files: (name: string) => Record<string, string>): Record<string, string> {
  return Object.assign({}, ...modules.map(files));
}
