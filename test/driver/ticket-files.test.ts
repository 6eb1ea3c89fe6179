import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CheckoutTicketFiles } from "../../src/adapters/ticket-files/ticket-files.js";
import { systemClock } from "../../src/clock.js";
import { fold } from "../../src/epic/fold/index.js";
import type { Event } from "../../src/epic/model/events.js";
import { newEpic, ticketOf } from "../../src/epic/model/state.js";
import { closedAs, editedTooLate, recorded } from "../../src/epic/rules/tracker-diff.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { filesTracker } from "../../src/trackers/files.js";
import { meaningOf, standingOf } from "../../src/trackers/files-status.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const file = (status: string, text = "Write it.") => `---\nstatus: ${status}\n---\n${text}\n`;

/** A checkout with one ticket, and a journal that is only a fold. */
function checkout(status = "todo", clock = systemClock) {
  const [root, home] = [scratch(), scratch()];
  const epic = newEpic("E1");
  const files = new CheckoutTicketFiles(root, home, clock);
  const tracker = filesTracker(root, "epics");
  const write = (text: string) => writeFiles(root, { "epics/E1/T1.md": text });
  const append = (events: Event[], at = new Date().toISOString()) =>
    fold(epic, { version: 1, nonce: "", at, by: { kind: "person", name: "Ada" }, events });
  function commit(text: string) {
    write(text);
    git(root, "add", "--all");
    git(root, "commit", "--message=Edit");
  }
  async function sync() {
    const remember = await files.recording();
    const tracked = files.withRecordedStatus(epic, await tracker.read("E1"));
    append(recorded(epic, tracked));
    remember(tracked);
    return tracked.warnings ?? [];
  }
  async function pull() {
    const events = (await files.pull(epic))(epic);
    append(events);
    await files.pull(epic);
    return events.map(({ type }) => type).filter((type) => type !== "ticket-recorded");
  }
  git(root, "init", "--template=");
  writeFiles(root, { "epics/E1/epic.md": "# Epic\n" });
  commit(file(status));
  return { root, epic, files, tracker, write, append, commit, sync, pull, ticket: () => ticketOf(epic, "T1") };
}

test.each([
  ["done", ["Done", "✅ Done", "RESOLVED.", ":white_check_mark: done", "✔️"]],
  ["cancelled", ["Won't Do", "won’t-fix", "Wonʼt do", "wontfix", "duplicate", "Duplicate of T3"]],
  ["held", ["On Hold", "on_hold", "⏸️ deferred"]],
  ["open", ["", "To do", "In Progress", "not done"]],
  [undefined, ["90% done", "undone", "erledigt", "?"]],
])("status words that mean %s", (meaning, words) => {
  expect(words.map(meaningOf)).toEqual(words.map(() => meaning));
});

test("an unknown status stays open, with a warning that names the file and the word", async () => {
  expect(await checkout("erledigt").tracker.read("E1")).toMatchObject({
    tickets: [{ state: "open" }],
    warnings: [expect.stringMatching(/^epics\/E1\/T1.md: .*"erledigt"/)],
  });
});

test("closing a ticket in its file counts without sync, and its other edits do not", async () => {
  const { epic, files, write, sync, pull, ticket } = checkout();
  await sync();
  await pull();
  expect(files.isEdited(ticket())).toBe(false);
  write(file("✅ Done", "Something else."));
  expect(files.isEdited(ticket())).toBe(true);
  expect(await pull()).toEqual(["cancelled"]);
  expect(ticket().record.description).toBe("Write it.");
  expect(closedAs(ticket())).toBe("done");
  expect(summaryOf(epic)).toContain("T1: T1 (done)");
});

test("a hold in the file counts once, and a later unblock outranks it", async () => {
  const { append, commit, write, sync, pull } = checkout();
  await sync();
  commit("---\nlabels: [hold]\n---\nWrite it.\n");
  expect(await pull()).toEqual(["held"]);
  append([{ type: "freed", ticket: "T1" }]);
  write(file("On Hold", "More words."));
  expect(await pull()).toEqual([]);
  write(file("Won't Do"));
  expect(await pull()).toEqual(["cancelled"]);
});

test("a missing file, a half-written one and an older branch change nothing", async () => {
  const { root, commit, write, sync, pull } = checkout("cancelled");
  git(root, "branch", "older");
  commit(file("todo"));
  await sync();
  rmSync(join(root, "epics/E1/T1.md"));
  expect(await pull()).toEqual([]);
  write("---\nstatus: cancelled\n");
  expect(await pull()).toEqual([]);
  git(root, "checkout", "--force", "older");
  expect(await pull()).toEqual([]);
  write(file("cancelled", "An edit to the text alone."));
  expect(await pull()).toEqual([]);
  write(file("deferred"));
  expect(await pull()).toEqual(["held"]);
});

test("in a checkout that never recorded the file, only a status newer than the journal's record counts", async () => {
  const pulledAfterRecordAt = async (offsetMs: number) => {
    const { epic, tracker, append, pull } = checkout("resolved");
    const tracked = await tracker.read("E1");
    const tickets = tracked.tickets.map((ticket) => ({ ...ticket, state: "open" as const }));
    append(recorded(epic, { ...tracked, tickets }), new Date(Date.now() + offsetMs).toISOString());
    return pull();
  };
  expect(await pulledAfterRecordAt(60_000)).toEqual([]);
  expect(await pulledAfterRecordAt(-60_000)).toEqual(["cancelled"]);
});

test.each(["resolved", "deferred"])(
  "a ticket recorded as open under %s stays open until its file changes",
  async (word) => {
    const later = { ...systemClock, now: () => Date.now() + 60_000 };
    const { epic, tracker, append, sync, pull, write, ticket } = checkout(word, later);
    const tracked = await tracker.read("E1");
    const tickets = tracked.tickets.map((each) => ({ ...each, state: "open" as const, labels: [] }));
    append(recorded(epic, { ...tracked, tickets }), new Date(later.now()).toISOString());
    for (const _ of ["once", "and again"]) {
      expect(await sync()).toEqual([expect.stringContaining("T1 stays open")]);
      expect([await pull(), standingOf(ticket().record)]).toEqual([[], "open"]);
    }
    write(file(word, "Saved again."));
    expect([await sync(), standingOf(ticket().record)]).toEqual([[], meaningOf(word)]);
  },
);

test("new work in a merged ticket's file is pointed out, and a ticked box is not", async () => {
  const { epic, tracker, write, sync, ticket } = checkout();
  const lateAfter = async (text: string) => {
    write(text);
    return editedTooLate(epic, await tracker.read("E1")).map(({ id }) => id);
  };
  expect(await lateAfter(file("todo", "Steps\n- [ ] a"))).toEqual([]);
  await sync();
  expect(await lateAfter(file("todo", "Steps\n- [ ] a\n- [ ] b"))).toEqual([]);
  ticket().end = "merged";
  expect(await lateAfter(file("todo", "Steps\n- [ ] a\n- [ ] b"))).toEqual(["T1"]);
  expect(await lateAfter(file("todo", "Steps\n\n- [x] a"))).toEqual([]);
  expect(await lateAfter(file("done", "Steps\n- [x] a\nIt went well."))).toEqual([]);
});
