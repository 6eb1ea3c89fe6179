/** In the full process one role serves several steps, and several steps share one job. This is each one's own part. */
export const FOCUS = {
  implement:
    "Later steps add the tests of edge cases and errors, and update the docs. So write the code, with one test for each acceptance check, and leave the rest to them.",
  review:
    "This is the first of three reviews. Its question: **is the code correct?** Check it against each requirement, run it, and try to break it. The design, the remaining tests and the docs are for later steps.",
  "final-review":
    "An earlier review found that the code does what the ticket asks, so do not repeat it. Your question: **is it safe to live with?** Look at what the change does to the rest of the system: security, concurrency, data that could be lost, stored formats, existing callers, and whether it fits the design around it. The remaining tests and the docs come later.",
  "pr-review":
    "The code and its design have had two reviews. Since then tests and docs were added, and there may be fixes or a person's commits; `git log` shows them. Your question: **is the whole ready to merge?** Check that the tests can fail and prove the acceptance checks, that the docs are true, that those later commits broke nothing, and that nothing stray is in the diff.",
} as const;

export type Focus = keyof typeof FOCUS;
