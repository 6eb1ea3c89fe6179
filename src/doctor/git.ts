import { findCheckout } from "../git/checkout.js";
import { filterWarning, WAIVER } from "../git/filters.js";
import { Git } from "../git/git.js";
import type { Context } from "../project/context.js";
import { unpushedWarnings } from "../project/unpushed.js";
import { type Finding, failed, passed, warning } from "./check.js";

/** The first with `merge-tree --write-tree`. */
const LEAST_GIT = { major: 2, minor: 38 };
const SIGNING_TIMEOUT_MS = 20_000;
/** Git has no terminal already. These would lead gpg and ssh to one, or to a window. */
const NOBODY_THERE = { GPG_TTY: "", DISPLAY: "", WAYLAND_DISPLAY: "", SSH_ASKPASS_REQUIRE: "never" };

export async function checkGit(directory: string): Promise<Finding> {
  const said = await new Git(directory).run(["version"]);
  const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? [];
  if (major < LEAST_GIT.major || (major === LEAST_GIT.major && minor < LEAST_GIT.minor))
    return failed(`${said} is too old.`, `Install git ${LEAST_GIT.major}.${LEAST_GIT.minor} or later.`);
  // Outside a repository, it is the next check that fails.
  const filtered = await findCheckout(directory).then(filterWarning, () => undefined);
  return filtered ? warning(`${said}. ${filtered}`, `Keep such files out of the tickets. ${WAIVER}`) : passed(said);
}

export async function checkUnpushed(context: Context, base: string, tip: string): Promise<Finding> {
  const warnings = await unpushedWarnings(context, base, tip);
  if (warnings.length === 0) return passed(`You have no commit that agents would miss on ${base}.`);
  return warning(warnings.join("\n"), `Get it onto ${base} before you sign off, if the epic needs it.`);
}

export async function checkSigning({ clone }: Context): Promise<Finding> {
  if (!clone.signs) return passed("You do not sign commits (commit.gpgsign), so Drover will not.");
  const options = { input: "A test of signing\n", env: NOBODY_THERE, timeoutMs: SIGNING_TIMEOUT_MS };
  const { exitCode, stderr } = await clone.git.attempt(["commit-tree", "-S", clone.emptyTree], options);
  if (exitCode === 0)
    return passed("A commit was signed with no terminal. A passphrase that is only cached may expire.");
  return failed(
    `A commit cannot be signed with no terminal: ${stderr.trim()}`,
    "Load the key into ssh-agent or gpg-agent, or use one with no passphrase. Or: git config commit.gpgsign false",
  );
}
