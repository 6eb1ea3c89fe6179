import { expect, test } from "vitest";
import type { TrackerConfig } from "../../src/config/config.js";
import { CredentialsError } from "../../src/errors.js";
import { keyOf } from "../../src/trackers/hosted/stamp.js";
import { openHostedTracker, openTracker } from "../../src/trackers/open.js";
import { losingReplies } from "../support/hosting/lossy.js";
import { skippingClock, useEnv } from "../support/hosting/services.js";
import { MEMBER, STRANGER } from "../support/hosting/stand-in.js";

type Maybe<T> = T | Promise<T>;
export type Fields = { title?: string; description?: string; labels?: string[]; blockedBy?: string[] };

/** A new, empty tracker whose pages are short, and the way that MEMBER writes to it. */
export interface TrackerRig {
  config: TrackerConfig;
  /** The credentials. */
  env: Record<string, string>;
  /** The folder of a tracker that is files. */
  root?: string;
  /** A well-formed id that no epic has. */
  missing: string;
  addEpic(fields: Fields): Maybe<string>;
  /** With no epic, it is an issue outside any. */
  addTicket(epic: string | undefined, fields: Fields): Maybe<string>;
  /** Sets the description, and adds the blockers. An epic is edited as its own ticket. */
  edit(epic: string, ticket: string, fields: Pick<Fields, "description" | "blockedBy">): Maybe<unknown>;
}

/** MEMBER may steer an epic, and STRANGER may not. */
export interface HostedRig extends TrackerRig {
  config: Exclude<TrackerConfig, { kind: "files" }> & { url: string };
  comment(issue: string, text: string, by: string): Maybe<unknown>;
  addLabel(issue: string, label: string): Maybe<unknown>;
  close(issue: string): Maybe<unknown>;
  /** Lets time pass on a stand-in whose reads lag behind its writes. */
  settle?(): Maybe<unknown>;
}

async function inTurn<T>(length: number, make: () => Maybe<T>) {
  const made: T[] = [];
  while (made.length < length) made.push(await make());
  return made;
}

/** What sign-off relies on, of every tracker. */
export function trackerConformance(begin: () => Promise<TrackerRig>) {
  async function start() {
    const rig = await begin();
    useEnv(rig.env);
    return { rig, tracker: await openTracker(rig.config, rig.root ?? "", "") };
  }

  test("reads an epic's intent, tickets and edges", async () => {
    const { tracker, rig } = await start();
    const epic = await rig.addEpic({ title: "Checkout", description: "Sell things." });
    const cart = await rig.addTicket(epic, { title: "Cart", description: "Holds **items**, naïvely 🛒" });
    const pay = await rig.addTicket(epic, { title: "Pay", blockedBy: [cart], labels: ["Hold"] });

    const read = await tracker.read(epic);

    expect(read).toMatchObject({
      id: epic,
      title: "Checkout",
      intent: "Sell things.",
      mode: null,
      outsideBlockers: [],
    });
    expect(read.tickets).toEqual([
      {
        id: cart,
        title: "Cart",
        description: "Holds **items**, naïvely 🛒",
        blockedBy: [],
        labels: [],
        priority: null,
        files: [],
        state: "open",
        source: expect.stringContaining(cart),
      },
      expect.objectContaining({ id: pay, description: "", blockedBy: [cart], labels: ["hold"] }),
    ]);
  });

  test("lists every epic and no ticket, and keeps their tickets apart", async () => {
    const { tracker, rig } = await start();
    const epics = await inTurn(5, () => rig.addEpic({}));
    const tickets = [];
    for (const epic of epics) tickets.push(await rig.addTicket(epic, {}));

    expect((await tracker.epics()).sort()).toEqual(epics.toSorted());
    expect((await tracker.read(epics[1])).tickets.map(({ id }) => id)).toEqual([tickets[1]]);
  });

  test("reads every list to its end", async () => {
    const { tracker, rig } = await start();
    const epic = await rig.addEpic({});
    const blockedBy = await inTurn(11, () => rig.addTicket(epic, {}));
    const labels = blockedBy.map((_, index) => `label-${index}`);
    const last = await rig.addTicket(epic, { blockedBy, labels });

    const { tickets } = await tracker.read(epic);

    expect(tickets).toHaveLength(12);
    const found = tickets.find(({ id }) => id === last);
    expect([found?.blockedBy.toSorted(), found?.labels.toSorted()]).toEqual([blockedBy.toSorted(), labels.toSorted()]);
  });

  test("sees edits and new tickets at the next read", async () => {
    const { tracker, rig } = await start();
    const epic = await rig.addEpic({});
    const first = await rig.addTicket(epic, { description: "Old" });
    await tracker.read(epic);

    const second = await rig.addTicket(epic, {});
    await rig.edit(epic, first, { description: "New", blockedBy: [second] });

    expect((await tracker.read(epic)).tickets).toMatchObject([
      { description: "New", blockedBy: [second] },
      { id: second },
    ]);
  });

  test("refuses an epic that does not exist as bad input", async () => {
    const { tracker, rig } = await start();
    await expect(tracker.read(rig.missing)).rejects.toMatchObject({ code: "usage" });
    await expect(tracker.read("../x")).rejects.toMatchObject({ code: "usage" });
  });
}

/** That, and what the mirror and steering rely on, of every tracker that Drover writes to. */
export function hostedTrackerConformance(begin: () => Promise<HostedRig>) {
  trackerConformance(begin);

  async function start() {
    const rig = await begin();
    useEnv(rig.env);
    const epic = await rig.addEpic({ description: "The intent." });
    const ticket = await rig.addTicket(epic, { labels: ["Frontend"] });
    const open = (url = rig.config.url) => openHostedTracker({ ...rig.config, url }, "", skippingClock());
    const tracker = await open();
    const look = async () => {
      await rig.settle?.();
      const family = await tracker.look(epic);
      return { top: family.epic, child: family.children[0], children: family.children };
    };
    return { rig, epic, ticket, open, tracker, look };
  }

  test("an open epic is found by its label, which a member's hand vouches for", async () => {
    const { rig, epic, tracker, look } = await start();
    await rig.addTicket(await rig.addEpic({}), {});
    const closed = await rig.addEpic({ labels: ["Epic-Signed-Off"] });
    await rig.close(await rig.addTicket(closed, {}));
    await rig.close(closed);
    expect(await tracker.epics("epic-signed-off")).toEqual([]);
    expect(await tracker.epics("never-made")).toEqual([]);

    await rig.addLabel(epic, "Epic-Signed-Off");
    const { top } = await look();
    expect(await tracker.epics("epic-signed-off")).toEqual([epic]);
    expect(await tracker.isLabelTrusted(top, "epic-signed-off")).toBe(true);
  });

  test("a later look sees what people did in between, and says whose text counts", async () => {
    const { rig, epic, ticket, tracker, look } = await start();
    const outside = await rig.addTicket(undefined, {});
    await rig.edit(epic, ticket, { blockedBy: [outside] });
    await look();
    expect(await tracker.read(epic)).toMatchObject({ outsideBlockers: [outside] });

    await rig.close(outside);
    for (const text of ["One", "Two", "Three", "Four"]) await rig.comment(ticket, text, MEMBER);
    await rig.settle?.();
    await rig.comment(ticket, "Theirs", STRANGER);

    const { child } = await look();
    expect(child).toMatchObject({ blockedBy: [], trusted: true });
    expect(child.comments.map(({ body, trusted }) => [body, trusted]).sort()).toEqual([
      ...["Four", "One"].map((text) => [text, true]),
      ["Theirs", false],
      ...["Three", "Two"].map((text) => [text, true]),
    ]);
    expect(child.comments.at(-1)?.body).toBe("Theirs");
  });

  test("though each write's reply is lost, and a second process has an old look, there is one of everything", async () => {
    const { rig, epic, ticket, open, tracker, look } = await start();
    const { url, lost } = await losingReplies(rig.config.url);
    const both = [await open(url), await open(url)];
    for (const [each, { epic: top, children }] of await Promise.all(
      both.map(async (each) => [each, await each.look(epic)] as const),
    )) {
      await each.post(children[0], { key: "a", body: "# Hello" });
      await each.createTicket(top, { key: "C1", title: "Put it right", description: "How" });
      await each.label(children[0], { add: ["blocked"], remove: [] });
      await each.writeCanon(top, "- D1");
    }
    const { children } = await look();
    for (const each of both) await each.block(children[0], children[1]);

    const after = await look();
    expect(lost.size).toBeGreaterThanOrEqual(5);
    expect(after.children.map(keyOf)).toEqual([undefined, "C1"]);
    expect(after.child).toMatchObject({ comments: [{ trusted: true, editable: true }], blockedBy: [children[1].id] });
    expect(after.child.labels.toSorted()).toEqual(["blocked", "frontend"]);
    expect(after.top.description.match(/Canon/g)).toHaveLength(1);
    expect(await tracker.read(epic)).toMatchObject({ intent: "The intent.", tickets: [{ id: ticket, blockedBy: [] }] });
  });

  test("a note is updated in place, and a stamp that a stranger copied does not stand for one", async () => {
    const { rig, epic, tracker, look } = await start();
    const key = "a b/ü+";
    for (const body of ["one", "two", "two", "three"]) await tracker.post((await look()).child, { key, body });
    const { comments } = (await look()).child;
    expect(comments).toMatchObject([{ body: expect.stringContaining("three") }]);

    await rig.comment(epic, comments[0].body, STRANGER);
    await tracker.post((await look()).top, { key, body: "three" });
    expect((await look()).top.comments).toHaveLength(2);
  });

  test("what a person changes after a look is not overwritten", async () => {
    const { rig, epic, ticket, tracker, look } = await start();
    await rig.addLabel(ticket, "Blocked");
    await tracker.writeCanon((await look()).top, "First");
    const { top, child } = await look();
    await rig.addLabel(ticket, "urgent");
    await rig.edit(epic, epic, { description: `Above.\n\n${top.description}\n\nBelow, with no heading.` });

    await tracker.label(child, { add: ["spec-ready"], remove: ["blocked"] });
    await tracker.writeCanon(top, "Second");

    const after = await look();
    expect(after.child.labels.toSorted()).toEqual(["frontend", "spec-ready", "urgent"]);
    expect(after.top.description).toMatch(/Canon\n\nSecond\n\n`.*`\n+Below, with no heading\.\s*$/);
    expect((await tracker.read(epic)).intent).toBe("Above.\n\nThe intent.\n\nBelow, with no heading.");
  });

  test("a ticket is cancelled though its blocker is open, opened again, and closed as done", async () => {
    const { rig, epic, ticket, tracker, look } = await start();
    const blocker = await rig.addTicket(epic, {});
    await rig.edit(epic, ticket, { blockedBy: [blocker] });
    for (const stage of ["cancelled", "waiting", "done", "waiting"] as const) {
      if (stage === "done") await rig.close(blocker);
      await tracker.move((await look()).child, stage);
      expect((await look()).child).toMatchObject({ stage, blockedBy: [blocker] });
    }
  });

  test("a wrong key is refused by its variable's name", async () => {
    const { rig, open } = await start();
    const variables = Object.keys(rig.env);
    useEnv(Object.fromEntries(variables.map((name) => [name, "wrong-key"])));
    const error = await (await open()).epics().catch((error) => error);
    expect(error).toBeInstanceOf(CredentialsError);
    expect(error.message).toMatch(new RegExp(variables.join("|")));
    expect(error.message).not.toContain("wrong-key");
  });
}
