import type { Inspector } from "../../src/driver/ports.js";
import type { Finding } from "../../src/guards/finding.js";
import { filesWith, SECRET, WORKFLOW } from "./code.js";
import type { Commit, Git, Tree } from "./git.js";
import type { Process } from "./process.js";

interface Clone {
  get(sha: string): Commit;
  commit(tree: Tree, parents: string[], message: string): string;
}

const secretAt = (path: string): Finding => ({
  guard: "secrets",
  paths: [path],
  why: "Adds a key",
  fingerprint: `secret ${path}`,
  unpushable: true,
});

/** A stand-in for the guards' rules, which test/guards covers. It knows one secret and one protected file. */
export function inspectorOf(git: Git, process: Process, { get, commit }: Clone): Inspector {
  return {
    inspect: (base, head) =>
      process.local(() => {
        const [before, after] = [git.commonAncestor(get(base), get(head)), get(head)];
        const isOld = filesWith(before.tree, SECRET).length > 0;
        const leaks = isOld ? [] : git.between(before, after).flatMap(({ tree }) => filesWith(tree, SECRET));
        const findings = [...new Set(leaks)].map(secretAt);
        const text = after.tree[WORKFLOW];
        if (text !== before.tree[WORKFLOW])
          findings.push({
            guard: "protected",
            paths: [WORKFLOW],
            why: "Changes CI",
            fingerprint: `${WORKFLOW} ${text}`,
          });
        return { findings, trials: [] };
      }),
    inspectText: (_base, path, text) =>
      process.local(() => ({
        findings: text.includes(SECRET) ? [secretAt(path)] : [],
        masked: text.replaceAll(SECRET, ""),
      })),
    editsWithout: (_base, head) =>
      process.local(() => {
        const { tree } = get(head);
        return filesWith(tree, SECRET).map((path) => ({
          path,
          to: { mode: "", text: tree[path].replaceAll(SECRET, "") },
        }));
      }),
    commitEdits: (sha, edits, parent, message) =>
      process.local(() => {
        const edited = edits.map(({ path, to }) => [path, (to as { text: string }).text]);
        return commit({ ...get(sha).tree, ...Object.fromEntries(edited) }, [parent], message);
      }),
  };
}
