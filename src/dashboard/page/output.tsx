import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { StepRow } from "../../project/watch/contract.js";
import { Problem, Scroll } from "./parts.js";
import { useOutputs } from "./source.js";

/** How common test runners and compilers open a line about a failure. */
const FAILING =
  /^[ \t]*(not ok\b|FAIL(ED)?\b|--- FAIL|[✖✗×●]|E {3}|error(\[\w+\])?:|\w{0,40}(Error|Exception)\b|Traceback|panic:).*|^.{0,200}(: (fatal )?error\b| FAILED$| panicked at ).*/m;
const LINES_BEFORE_PX = 24;

/** What a command printed. A failure opens at its first failing line, and anything else follows its end. */
function Printed({ label, text, failed }: { label: string; text: string; failed: boolean }): VNode {
  const pre = useRef<HTMLPreElement>(null);
  const found = failed ? FAILING.exec(text) : null;
  const box = pre.current?.parentElement;
  const wasAtEnd = !box || box.scrollHeight - box.scrollTop - box.clientHeight < LINES_BEFORE_PX;
  useLayoutEffect(() => {
    const mark = pre.current?.querySelector("mark");
    const top = mark ? mark.offsetTop - LINES_BEFORE_PX : pre.current?.offsetHeight;
    if (mark || wasAtEnd) pre.current?.parentElement?.scrollTo({ top });
  }, [text, failed]);
  return (
    <Scroll label={label}>
      <pre class="printed" ref={pre}>
        {found ? (
          <>
            {text.slice(0, found.index)}
            <mark>{found[0]}</mark>
            {text.slice(found.index + found[0].length)}
          </>
        ) : (
          text || "(nothing yet)"
        )}
      </pre>
    </Scroll>
  );
}

/** The cause of a failure: a sentence, or a sentence and what a command printed. */
export function Failure({ text }: { text: string }): VNode {
  const [first, ...rest] = text.trim().split("\n");
  return (
    <>
      <p class="prose why">{first}</p>
      {rest.length > 0 && <Printed label="The failure" text={rest.join("\n")} failed />}
    </>
  );
}

export function Outputs({ step }: { step: StepRow }): VNode {
  const { value: outputs, error } = useOutputs(step.dispatch, step.outcome === "running");
  return (
    <>
      <Problem text={error} />
      {outputs?.length === 0 && <p class="quiet caption">This machine has no output from this step.</p>}
      {outputs?.map(({ name, text, cut }) => (
        <div key={name} class="output">
          <p class="quiet caption">
            {cut ? `The end of the ${name} output. \`drover log\` names the whole file.` : `The ${name} output`}
          </p>
          <Printed
            label={`The ${name} output`}
            text={text}
            failed={step.outcome === "failed" || step.outcome === "findings"}
          />
        </div>
      ))}
    </>
  );
}
