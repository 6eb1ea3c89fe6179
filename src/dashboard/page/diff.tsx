import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { FileChange } from "../../project/watch/contract.js";
import { highlightedLines } from "./highlight.js";
import { Fold } from "./kept.js";
import { usePaged } from "./lists.js";
import { Scroll } from "./parts.js";
import { counted } from "./words.js";

/** Files are open at first until they come to about this many lines. */
const OPEN_LINES = 400;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", " ": "same" };

interface Props {
  name: string;
  files: FileChange[];
  open: boolean;
  /** The files that this text names come first. */
  about?: string;
}

/** A list of the changed files, each of which opens on its patch. */
export function Diff({ name, files, open, about = "" }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [filling, setFilling] = useState(false);
  const isNamed = ({ path }: FileChange): number => Number(about.includes(path.split("/").at(-1) ?? path));
  const ordered = files.toSorted((a, b) => isNamed(b) - isNamed(a));
  const sum = (of: "added" | "removed"): number => files.reduce((total, file) => total + (file.lines?.[of] ?? 0), 0);
  const title = (
    <>
      The diff: {counted(files.length, "file")} <Size lines={{ added: sum("added"), removed: sum("removed") }} />
    </>
  );
  function fill(): void {
    setFilling(true);
    dialog.current?.showModal();
  }
  return (
    <Fold name={`diff ${name}`} summary={title} open={open}>
      <div class="diff-box">
        <button type="button" onClick={fill}>
          Fill the window
        </button>
        <Scroll label="The diff">
          <Files name={name} files={ordered} />
        </Scroll>
      </div>
      <dialog ref={dialog} aria-label="The diff" onClose={() => setFilling(false)}>
        <p class="toolbar">
          <b>{title}</b>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </p>
        {filling && <Files name={name} files={ordered} />}
      </dialog>
    </Fold>
  );
}

function Files({ name, files }: Pick<Props, "name" | "files">): VNode {
  const [shown, more] = usePaged(`files ${name}`, files);
  let room = OPEN_LINES;
  return (
    <div class="files">
      {shown.map((file) => {
        const { path, old, lines, generated, patch } = file;
        const open = !generated && room > 0;
        if (open) room -= (lines?.added ?? 0) + (lines?.removed ?? 0);
        const summary = (
          <>
            <code>{old === path ? path : `${old} → ${path}`}</code> {lines && <Size lines={lines} />}{" "}
            {generated && <span class="tag">{generated}</span>}
          </>
        );
        return (
          <Fold key={path} name={`file ${name} ${path}`} summary={summary} open={open}>
            {patch === null ? (
              <p class="quiet">This is not shown here. Git has it.</p>
            ) : (
              <Patch path={path} patch={patch} />
            )}
          </Fold>
        );
      })}
      {more}
    </div>
  );
}

function Size({ lines: { added, removed } }: { lines: NonNullable<FileChange["lines"]> }): VNode {
  return (
    <span class="size">
      <span data-phase="merged">+{added.toLocaleString("en")}</span>{" "}
      <span data-phase="blocked">−{removed.toLocaleString("en")}</span>
    </span>
  );
}

function Patch({ path, patch }: { path: string; patch: string }): VNode {
  return useMemo(() => {
    const [header = "", ...hunks] = patch.trimEnd().split(/\n(?=@@ )/);
    const facts = header.split("\n").filter((line) => !/^(diff --git|index|---|\+\+\+) /.test(line));
    return (
      <pre class="diff">
        {facts.map((line) => (
          <span key={line} class="quiet">{`${line}\n`}</span>
        ))}
        {hunks.map((hunk) => linesOf(hunk.split("\n"), path.split(/[./]/).at(-1) ?? ""))}
      </pre>
    );
  }, [path, patch]);
}

/** The old and the new code are coloured apart, since neither reads as code with the other's lines in it. */
function linesOf(lines: string[], language: string): VNode[] {
  const [before = [], after = []] = [" -", " +"].map((marks) => {
    const code = lines.filter((line) => marks.includes(line[0] ?? "?")).map((line) => line.slice(1));
    return highlightedLines(code.join("\n"), language);
  });
  return lines.map((line, index) => {
    const mark = line[0] ?? "";
    const kind = KINDS[mark];
    const [old, fresh] = [kind && mark !== "+" && before.shift(), kind && mark !== "-" && after.shift()];
    return (
      <span key={index} class={kind ?? "quiet"}>
        {kind ? [mark, mark === "-" ? old : fresh] : line}
        {"\n"}
      </span>
    );
  });
}
