import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Scroll } from "./parts.js";

const MAX_LINES = 3000;
const REPEATED_NAMES = /\nindex [^\n]*\n--- [^\n]*\n\+\+\+ [^\n]*/g;
const KINDS: [RegExp, string][] = [
  [/^diff --git /, "file"],
  [/^(@@|(new|deleted) file mode)/, "quiet"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** Git's stat and patch. */
export function Diff({ text, open }: { text: string; open: boolean }): VNode {
  return useMemo(() => {
    const lines = text.replace(REPEATED_NAMES, "").trimEnd().split("\n");
    const stat = lines.find((line) => /^ \d+ files? changed/.test(line));
    return (
      <details open={open}>
        <summary>The diff{stat && `:${stat}`}</summary>
        <Scroll label="The diff">
          <pre class="diff">
            {lines.slice(0, MAX_LINES).map((line, index) => (
              <span key={index} class={KINDS.find(([pattern]) => pattern.test(line))?.[1]}>{`${line}\n`}</span>
            ))}
          </pre>
        </Scroll>
        {(lines.length > MAX_LINES || text.length > 100_000) && (
          <p class="quiet">This diff is long, and its end may be left out. Git has all of it.</p>
        )}
      </details>
    );
  }, [text, open]);
}
