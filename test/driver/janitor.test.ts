import { expect, test } from "vitest";
import { suppose } from "../../src/epic/fold/index.js";
import type { Event } from "../../src/epic/model/events.js";
import type { Policy } from "../../src/epic/model/policy.js";
import { newEpic } from "../../src/epic/model/state.js";
import { digestOf, findingsOf } from "../../src/epic/views/health.js";

const policy = { budget: {}, process: "light", pullRequests: false } as unknown as Policy;
const msAt = (hour: number) => Date.UTC(2030, 0, 1) + hour * 3_600_000;
const timeAt = (hour: number) => new Date(msAt(hour)).toISOString();

const record = { title: "", description: "", blockedBy: [], priority: null, labels: [], files: [], source: "" };
const signoff: Event[] = [
  { type: "signed-off", repo: "r", base: "main", branch: "epic/E1" },
  { type: "ticket-recorded", ticket: "T1", record: { ...record, state: "open" } },
];
const claim = { run: "r1", host: "h", leaseId: "l", token: 1, storeId: "s" };
const started: Event = { type: "run-started", ...claim, guard: "", tookOverFrom: null };
const seam: Event = { type: "moved", ticket: "T1", to: "verify" };
const parked: Event = {
  type: "capacity-parked",
  ticket: "T1",
  step: "implement",
  role: "implement",
  tier: "standard",
  retryAt: null,
  why: "A limit.",
};
const restored: Event = { type: "capacity-restored" };

/** The findings at an hour, for an epic signed off at hour 0 that has had these events at these hours. */
function findings(hour: number, history: Record<number, Event[]>, survey = {}) {
  const epic = Object.entries(history).reduce(
    (before, [at, events]) => suppose(before, events, timeAt(Number(at))),
    suppose(newEpic("E1"), signoff, timeAt(0)),
  );
  const usual = { epics: [epic], liveRuns: new Set<string>(), heartbeatAt: timeAt(hour), nowMs: msAt(hour) };
  return findingsOf({ ...usual, ...survey }, policy);
}

const kinds = (...args: Parameters<typeof findings>) => findings(...args).map(({ kind }) => kind);

test("the digest says what waits on a person, for how long, and the command that settles it", () => {
  const found = findings(27, { 1: [{ type: "blocked", ticket: "T1", why: "No paint." }] });
  expect(digestOf(found, msAt(27))).toBe("E1 T1 (for 1d2h): blocked: No paint.\n  $ drover unblock E1 T1");
});

test("a live driver is stuck 8 hours after its start or its last seam", () => {
  const live = { liveRuns: new Set(["r1"]) };
  expect(kinds(17, { 10: [started] }, live)).toEqual([]);
  expect(kinds(19, { 10: [started] }, live)).toEqual(["stuck-driver"]);
  expect(kinds(19, { 10: [started], 12: [seam] }, live)).toEqual([]);
  expect(kinds(19, { 10: [started] })).toEqual([]);
});

test("an epic is stalled after 3 days with no seam, unless it is paused or merged", () => {
  expect(kinds(73, {})).toEqual(["stalled-epic"]);
  expect(kinds(73, { 2: [seam] })).toEqual([]);
  expect(kinds(73, { 1: [{ type: "paused" }] })).toEqual(["waiting"]);
  expect(kinds(73, { 1: [{ type: "epic-merged" }] })).toEqual([]);
});

test("the heartbeat is missing once a long run's daily beat is overdue", () => {
  expect(kinds(25, {}, { heartbeatAt: timeAt(0) })).toEqual([]);
  expect(kinds(27, {}, { heartbeatAt: timeAt(0) })).toEqual(["heartbeat"]);
});

test("a capacity park is a finding after 24 hours, or as the third in 7 days", () => {
  expect(kinds(24, { 1: [parked] })).toEqual([]);
  expect(kinds(26, { 1: [parked] })).toEqual(["long-capacity-park"]);
  const thrice = { 1: [parked, restored], 50: [parked, restored], 160: [parked, restored, seam] };
  expect(kinds(168, thrice)).toEqual(["frequent-capacity-parks"]);
  expect(kinds(170, thrice)).toEqual([]);
});
