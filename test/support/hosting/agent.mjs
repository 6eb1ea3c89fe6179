// A scripted stand-in for a model. Its folder has script.json, which lists results by "role ticket", and gets each prompt.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const { DROVER_ROLE: role, DROVER_TICKET: ticket, DROVER_ARTIFACT: artifact, DROVER_RESULT: result } = process.env;
const folder = process.argv[2];
const name = `${role} ${ticket}`.trim();
const log = join(folder, `${name}.jsonl`);
const turn = existsSync(log) ? readFileSync(log, "utf8").split("\n").length - 1 : 0;
appendFileSync(log, `${JSON.stringify(await text(process.stdin))}\n`);

if (role === "spec" || role === "plan") writeFileSync(artifact, `The ${role} of ${ticket}.\n`);
if (role === "implement" || role === "fix") appendFileSync(`${ticket}.txt`, `${role} ${turn}\n`);

const scripted = JSON.parse(readFileSync(join(folder, "script.json"), "utf8"))[name]?.[turn];
writeFileSync(
  result,
  JSON.stringify({ status: "done", ...(role === "coherence" && { verdict: "ALIGNED" }), ...scripted }),
);
