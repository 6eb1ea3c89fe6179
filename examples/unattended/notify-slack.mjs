// Posts each escalation to a Slack incoming webhook. Copy it into your repository, and add to drover.yaml:
//   notify: { command: [node, ./notify-slack.mjs] }
// The webhook's URL goes in DROVER_SLACK_SECRET: Drover keeps a variable so named from its workers.
import { json } from "node:stream/consumers";

/** Slack refuses a section of more than 3,000 characters. */
const MAX_CHARACTERS = 2900;

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Slack reads no mention, link or markup in `plain_text`, so what a ticket or an agent wrote pings nobody. */
function section(text) {
  const shown = text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS).toWellFormed()}…` : text;
  return { type: "section", text: { type: "plain_text", text: shown, emoji: false } };
}

const url = process.env.DROVER_SLACK_SECRET || fail("Set DROVER_SLACK_SECRET to the URL of a Slack incoming webhook.");
const { kind, epic, ticket, why, command } = await json(process.stdin);
const headline = ["Drover", epic, ticket, kind].filter(Boolean).join(" · ");
const message = {
  // Slack does parse this text, which is for notifications. An id holds no "<", "&" or "@".
  text: headline,
  blocks: [headline, why, command && `$ ${command}`].filter(Boolean).map(section),
  unfurl_links: false,
  unfurl_media: false,
};

// The error of a failed request may quote the URL.
const reply = await fetch(url, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(message),
}).catch(() => fail("Slack could not be reached."));
if (!reply.ok) fail(`Slack answered ${reply.status}: ${await reply.text()}`);
