/**
 * Which of a person's git settings hold in Drover's clone and its worktrees. The rule: who they are and how they reach
 * the remote hold. What describes their disk or their habits does not, so that an agent's files make the same commit on
 * every machine. "Their settings" are those in force in their checkout, from whichever file or variable.
 */

/** Keys that git lists are in lower case, but for a subsection. */
export type GitSettings = ReadonlyArray<readonly [key: string, value: string]>;

/** Holds everywhere: who commits, how they sign, and whose folders they trust. */
const IDENTITY = /^((user|author|committer|gpg)\.|commit\.gpgsign$|safe\.directory$)/;

/** Holds only for Drover's own calls to the remote. It may hold secrets, so it is never written down. */
const TRANSPORT =
  /^((credential|http|url|ssh|protocol|fetch\.fsck)\.|core\.(sshcommand|askpass|gitproxy)$|(fetch|transfer)\.fsckobjects$)/;

/** For every git that Drover runs: it starts no program of the person's, and prints and sends only what was asked. */
export const ALWAYS: GitSettings = [
  ["core.hooksPath", "/dev/null"],
  ["core.fsmonitor", "false"],
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
  ["log.showSignature", "false"],
  ["color.ui", "false"],
  ["i18n.commitEncoding", "UTF-8"],
  ["i18n.logOutputEncoding", "UTF-8"],
  ["trailer.separators", ":"],
  ["fetch.pruneTags", "false"],
  ["push.negotiate", "false"],
  ["push.pushOption", ""],
];

/** An agent's git still reads the person's global file, for `setup` may need its credentials. These outrank it. */
const IN_A_WORKTREE: GitSettings = [
  // Only the repository's .gitattributes convert a file, and only its .gitignore hides one.
  ["core.autocrlf", "false"],
  ["core.safecrlf", "false"],
  ["core.eol", "lf"],
  ["core.attributesFile", "/dev/null"],
  ["core.excludesFile", "/dev/null"],
  ["apply.whitespace", "nowarn"],
  // The index is one plain file that covers the whole tree, and git looks at every file for changes.
  ["core.splitIndex", "false"],
  ["core.sparseCheckout", "false"],
  ["index.sparse", "false"],
  ["index.skipHash", "false"],
  ["feature.manyFiles", "false"],
  ["feature.experimental", "false"],
  ["core.untrackedCache", "false"],
  ["core.ignoreStat", "false"],
  ["core.trustctime", "true"],
  ["core.checkStat", "default"],
  ["status.showUntrackedFiles", "normal"],
  // A diff or a merge needs nothing from elsewhere.
  ["diff.orderFile", "/dev/null"],
  ["rerere.enabled", "false"],
  ["merge.verifySignatures", "false"],
  ["submodule.recurse", "false"],
];

/**
 * In place of a person's private ignore rules: what tools drop into any folder, and is nobody's work. It is the same on
 * every machine, and a repository's .gitignore outranks it.
 */
export const LITTER = [
  ".DS_Store",
  "Thumbs.db",
  "__pycache__/",
  ".*.sw[op]",
  ".aider.chat.history.md",
  ".aider.input.history",
  ".aider.tags.cache.*/",
  "**/.claude/settings.local.json",
];

/** Facts about a disk. `git init` finds them out for the state directory's, and writes down those that differ from these. */
const USUAL_DISK: GitSettings = [
  ["core.filemode", "true"],
  ["core.symlinks", "true"],
  ["core.ignorecase", "false"],
  ["core.precomposeunicode", "false"],
];

/** Variables that would point a git at the person's repository, as a hook's do, or change what its arguments mean. */
export const REPOSITORY_VARIABLES = new RegExp(
  `^GIT_(${[
    "DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX",
    "CONFIG|SHALLOW_FILE|GRAFT_FILE|REPLACE_REF_BASE|QUARANTINE_PATH|ATTR_SOURCE|REFERENCE_BACKEND",
    "DEFAULT_HASH|DEFAULT_REF_FORMAT|INDEX_VERSION|(LITERAL|GLOB|NOGLOB|ICASE)_PATHSPECS|DIFF_OPTS|EXTERNAL_DIFF",
  ].join("|")})$`,
);

/** Drover's own name stands in for a person who has set none. */
export function identitySettings(personal: GitSettings): GitSettings {
  return [
    ["user.name", "Drover"],
    ["user.email", "drover@localhost"],
    ...personal.filter(([key]) => IDENTITY.test(key)),
  ];
}

/** For the clone and its worktrees, an agent's git included. `disk` is the clone's config as `git init` wrote it. */
export function worktreeSettings(personal: GitSettings, disk: string): GitSettings {
  return [
    ...identitySettings(personal),
    ...ALWAYS,
    ...IN_A_WORKTREE,
    ...USUAL_DISK.map(([key, usual]) => {
      const found = new RegExp(`^\\s*${key.slice("core.".length)} = (\\w+)$`, "m").exec(disk)?.[1];
      return [key, found ?? usual] as const;
    }),
    ...programsOff(personal.map(([key]) => key)),
  ];
}

export function transportSettings(personal: GitSettings): GitSettings {
  return [...personal.filter(([key]) => TRANSPORT.test(key)), ...programsOff(personal.map(([key]) => key))];
}

/** Turns off each filter and hook that these keys define. A filter would need the person's key, or run a worktree's code. */
export function programsOff(keys: readonly string[]): GitSettings {
  const defined = new Set(keys.flatMap((key) => /^((?:filter|hook)\..+)\.[^.]+$/s.exec(key)?.[1] ?? []));
  return [...defined].flatMap((name): GitSettings => {
    if (name.startsWith("hook.")) return [[`${name}.enabled`, "false"]];
    return [
      ...["clean", "smudge", "process"].map((way) => [`${name}.${way}`, ""] as const),
      [`${name}.required`, "false"],
    ];
  });
}

/** The environment of a git that reads no system or global file, so that a setting which is not named here cannot hold. */
export function withoutPersonalSettings(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("GIT_CONFIG_"))),
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
  };
}

/** As the text of a config file. */
export function configText(settings: GitSettings): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return settings
    .map(([key, value]) => {
      const [section, ...rest] = key.split(".");
      const name = rest.pop();
      return `[${section}${rest.length > 0 ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join("");
}
