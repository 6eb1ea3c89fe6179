// A scripted stand-in for a model. It copies prepared edits from edits/<ticket>/<role>, and says the lines of
// script.json. It keeps no state, so any step can be run again.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const { DROVER_ROLE: role, DROVER_TICKET: ticket, DROVER_ARTIFACT: artifact, DROVER_RESULT: resultPath } = process.env;
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const prompt = readFileSync(0, "utf8");
const script = JSON.parse(readFileSync(beside("script.json"), "utf8"))[ticket];

const done = (summary, more) => ({ status: "done", summary, ...more });

function edit(summary) {
  const edits = beside(`edits/${ticket}/${role}`);
  if (!existsSync(edits)) return done("Nothing to change.");
  cpSync(edits, ".", { recursive: true });
  return done(summary);
}

/** The token is made up, and put together here so that this file holds none. */
function implement({ files, leak }) {
  if (leak) writeFileSync(leak, `GITHUB_TOKEN=${["ghp", "madeUp".repeat(6)].join("_")}\n`);
  return edit(`Wrote ${files[0]} and its tests.`);
}

function fix({ fix, leak }) {
  if (!leak) return edit(fix);
  rmSync(leak, { force: true });
  return done(fix);
}

function write(heading, text, more) {
  const files = script.files.map((file) => `- \`${file}\`\n`).join("");
  const note = "> Written by the demo's scripted stand-in, not by a model.";
  writeFileSync(artifact, `# ${ticket}: ${heading}\n\n${note}\n\n## TL;DR\n\n${text}\n\n## Files\n\n${files}`);
  return done(text, more);
}

function review({ flaw }) {
  if (!flaw || !readFileSync(flaw.file, "utf8").includes(flaw.text)) return done("No findings.");
  return { status: "findings", summary: "One finding.", findings: [flaw.finding] };
}

function coherence(decision) {
  const decisions = decision && !prompt.includes(decision.text) ? [decision] : [];
  return done("The merge fits the intent.", { verdict: "ALIGNED", decisions });
}

const EPIC_ROLES = {
  probe: () => done("Ready."),
  assess: () => done("The tickets share no files.", { mode: "sprint" }),
  coherence: () => coherence(script?.decision),
  "epic-review": () => done("No findings."),
};

const TICKET_ROLES = {
  spec: () => write("spec", script.spec),
  "spec-review": () => done("No findings."),
  plan: () => write("plan", script.plan, { files: script.files }),
  "plan-review": () => done("No findings."),
  implement: () => implement(script),
  review: () => review(script),
  fix: () => fix(script),
  test: () => edit("Added tests."),
  docs: () => edit("Brought the README in line."),
};

const step = EPIC_ROLES[role] ?? (script && TICKET_ROLES[role]);
const result = step ? step() : { status: "blocked", summary: "This is not in the script. Use a real agent for it." };
result.summary = `(scripted stand-in) ${result.summary}`;
console.log(result.summary);
writeFileSync(resultPath, JSON.stringify(result));
