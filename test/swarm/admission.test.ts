import { expect, test } from "vitest";
import type { Config } from "../../src/config/config.js";
import { fold } from "../../src/epic/fold/index.js";
import type { Event } from "../../src/epic/model/events.js";
import { policyOf } from "../../src/epic/model/policy.js";
import { newEpic, ticketOf } from "../../src/epic/model/state.js";
import { allowedPaths, judge, lapsedOffers } from "../../src/epic/rules/fork-admission.js";
import { closedOffers, leadingOffer, refused } from "../../src/epic/rules/offers.js";
import { crashed } from "../../src/epic/rules/outcomes.js";
import { select } from "../../src/epic/rules/select.js";
import { ticketsFor } from "../../src/epic/rules/volunteering.js";
import { choiceShard } from "../../src/leases/forks/shard.js";

const config = {
  ...{ process: "light", forge: { kind: "git" }, lanes: 2, retryCeiling: 3, budget: {}, roles: {} },
  ...{ forks: { allowedPaths: ["**"] }, artifacts: "docs/epics", prompts: ".drover/prompts" },
  copy: [],
  tracker: { kind: "files", dir: "epics" },
} as Config;
const policy = policyOf(config);
const AT = "2026-01-01T00:00:00.000Z";
const OPEN = { paused: false, denylist: [] as string[], roster: null };
const record = { title: "", description: "", blockedBy: [], priority: null, labels: [], files: [], source: "" };
const from = (owner: string, sha: string, ticket = "T1") => ({ ticket, owner, sha, pullRequest: null });

function world(tickets = ["T1", "T2"]) {
  const epic = newEpic("E1");
  const append = (...events: Event[]) => {
    fold(epic, { version: 1, nonce: "", at: AT, by: { kind: "driver", run: "r" }, events });
    return events.map((event) => ("reason" in event ? event.reason : event.type));
  };
  append({ type: "signed-off", repo: "r", base: "main", branch: "epic/E1" }, { type: "green", host: "h", sha: "0" });
  for (const ticket of tickets) append({ type: "ticket-recorded", ticket, record: { ...record, state: "open" } });
  const offer = (one: ReturnType<typeof from>, path = "a.txt", store = OPEN) => {
    const gate = { policy: store, allowedPaths: allowedPaths(config), unconfined: undefined, now: Date.parse(AT) };
    return append(...judge(epic, policy, gate, one, { paths: [path], complete: true }));
  };
  return { epic, append, offer, next: () => select(epic, policy, { run: "r", host: "h", leased: new Map() }) };
}

test.each([
  ...["drover.yaml", "epics/E1/T1.md", "docs/epics/E1/T1.spec.md", ".drover/prompts/review.md", ".gitattributes"],
  ...["src/.GitAttributes", ".github/workflows/ci.yml", ".claude", "lib/.claude/settings.json", "AGENTS.override.md"],
  ...[".qwen/settings.json", ".gemini/settings.json", ".opencode/plugin/a.js", "opencode.json", "GEMINI.md"],
])("a fork may not change %s, even where every path is allowed", (path) => {
  expect(world().offer(from("ada", "1"), path)).toEqual(["path"]);
});

test("a pause or a quota puts work off, once, and the same commit is admitted later", () => {
  const { offer, append } = world();
  const paused = { ...OPEN, paused: true };
  expect(offer(from("ada", "1"), "a.txt", paused)).toEqual(["paused"]);
  expect(offer(from("ada", "1"), "a.txt", paused)).toEqual([]);
  expect(offer(from("ada", "1"))).toEqual(["fork-admitted"]);
  expect(offer(from("ada", "2", "T2"))).toEqual(["pull-request-quota"]);
  append(refused("T1", from("ada", "1"), { reason: "verify", why: "" }));
  expect(offer(from("ada", "1"))).toEqual([]);
  expect(offer(from("ada", "2", "T2"))).toEqual(["fork-admitted"]);
});

test("three failures bring a cooldown", () => {
  const { offer, append } = world();
  for (const sha of "123") append(refused("T1", from("ada", sha), { reason: "verify", why: "" }));
  expect(offer(from("ada", "4"))).toEqual(["cooldown"]);
  expect(offer(from("Ada", "5"))).toEqual(["cooldown"]);
});

test("an admitted offer ends when it is replaced, its owner is barred, or its ticket is sent back", () => {
  const { epic, offer, append } = world();
  const listed = [from("ada", "1"), from("bob", "2"), from("eve", "3")];
  for (const one of listed) offer(one);
  expect(lapsedOffers(epic, OPEN, [])).toEqual([]);
  expect(append(...lapsedOffers(epic, { ...OPEN, denylist: ["bob"] }, listed.with(0, from("ada", "4"))))).toEqual([
    "withdrawn",
    "denylisted",
  ]);
  append({ type: "sent-back", ticket: "T1", reason: "", demoted: false });
  expect(append(...closedOffers(epic))).toEqual(["revised"]);
});

test("an offer that keeps killing the driver is refused, its rival is next, and the ticket is untouched", () => {
  const { epic, offer, append, next } = world(["T1"]);
  offer(from("ada", "1"));
  offer(from("bob", "2"));
  for (const dispatch of "abc") {
    const step = { ticket: "T1", step: "fork-verify", dispatch } as const;
    expect(next()).toEqual({ ticket: "T1", step: "fork-verify" });
    append({ type: "step-started", ...step });
    expect(next()).toBeUndefined();
    append(...crashed({ ...step, epic, policy }));
  }
  expect(leadingOffer(ticketOf(epic, "T1"))?.owner).toBe("bob");
  expect(ticketOf(epic, "T1")).toMatchObject({ attempts: 0, crashes: 0, halt: null, inLane: false });
});

test("a volunteer goes on with their own work, then takes their own shard, and skips what is on offer", () => {
  const ids = Array.from({ length: 40 }, (_, index) => `T${index + 10}`);
  const { epic, offer } = world(ids);
  const [taken, ...own] = ids.filter((id) => choiceShard(id) === choiceShard("ada"));
  offer(from("bob", "1", taken));
  const begun = ids.find((id) => id !== taken && !own.includes(id)) as string;
  const order = ticketsFor(epic, policy, "ada", new Map([[begun, "2"]]));
  expect(order.slice(0, own.length + 1)).toEqual([begun, ...own]);
  expect(order).not.toContain(taken);
});
