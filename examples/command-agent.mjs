// The smallest agent that Drover can drive. It does no real work: put a call to your own tool in its place.
//   agent: { kind: command, run: [node, ./command-agent.mjs] }
import { appendFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";

const { DROVER_ROLE: role, DROVER_TICKET: ticket, DROVER_ARTIFACT: artifact, DROVER_RESULT: result } = process.env;
const prompt = await text(process.stdin);
const placeholder = `${prompt.split("\n", 1)[0]}\n\nA placeholder from a stand-in agent.\n`;

if (role === "spec" || role === "plan") writeFileSync(artifact, placeholder);
if (role === "implement") appendFileSync(`${ticket}.txt`, placeholder);

writeFileSync(
  result,
  JSON.stringify(role === "coherence" ? { status: "done", verdict: "ALIGNED" } : { status: "done" }),
);
