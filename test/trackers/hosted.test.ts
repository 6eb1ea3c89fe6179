import { describe, expect, test } from "vitest";
import { CredentialsError } from "../../src/errors.js";
import { keyOf } from "../../src/trackers/hosted/stamp.js";
import { GitHubStandIn } from "../support/hosting/github.js";
import { LinearStandIn } from "../support/hosting/linear.js";
import { GRAPHQL_SERVICES, skippingClock, trackerOn } from "../support/hosting/services.js";
import { type Fault, MEMBER, STRANGER, type StandIn } from "../support/hosting/stand-in.js";

const FAULTS: Fault[] = ["rate-limit", "5xx", "5xx-after-write", "dropped", "cut"];
const range = (length: number) => Array.from({ length }, (_, index) => index);

async function withEpic<S extends StandIn>(service: S, description = "The intent.") {
  const epic = service.addIssue({ description });
  const ticket = service.addIssue({ parent: epic, labels: ["Frontend"] });
  const clock = skippingClock();
  const tracker = await trackerOn(service, { clock });
  const look = async () => {
    const family = await tracker.look(epic);
    return { top: family.epic, child: family.children[0], children: family.children };
  };
  return { service, epic, ticket, tracker, clock, look };
}

describe.each(GRAPHQL_SERVICES)("$name", ({ name, variable, start }) => {
  test("the largest epic is read whole, and an idle look then costs one request", async () => {
    const service = await start();
    const size = name === "Linear" ? 300 : 100;
    const epic = service.addIssue({});
    const tickets = range(size - 1).map(() => service.addIssue({ parent: epic }));
    const blockedBy = tickets.slice(0, name === "Linear" ? 280 : 50);
    const labels = range(name === "Linear" ? 270 : 100).map((index) => `label-${index}`);
    const last = service.addIssue({ parent: epic, blockedBy, labels });
    for (const id of tickets) service.comment(id, "One");
    for (const index of range(270)) service.comment(last, `Comment ${index}`);
    service.advance(60_000);
    const tracker = await trackerOn(service);

    const { children } = await tracker.look(epic);
    service.requests.length = 0;

    expect(children.map(({ id }) => id)).toEqual([...tickets, last]);
    expect(children.at(-1)).toMatchObject({ blockedBy, labels });
    expect(children.map(({ comments }) => comments.length)).toEqual([...tickets.map(() => 1), 270]);
    expect((await tracker.look(epic)).children).toEqual(children);
    expect(service.requests).toHaveLength(1);
  });

  test("a later look sees what people did in between", async () => {
    const { service, epic, ticket, tracker, look } = await withEpic(await start());
    const [outside, leaves, cancelled] = [{}, { parent: epic }, { parent: epic }].map((it) => service.addIssue(it));
    service.edit(ticket, { blockedBy: [outside] });
    service.advance(60_000);
    expect(await tracker.read(epic)).toMatchObject({ outsideBlockers: [outside] });

    service.edit(outside, { state: "Done" });
    service.edit(leaves, { parent: undefined });
    service.edit(cancelled, { state: "Duplicate" });
    service.comment(ticket, "Mine");
    service.advance(1000);
    service.comment(ticket, "Theirs", STRANGER);
    service.advance(60_000);

    expect(await tracker.read(epic)).toMatchObject({
      outsideBlockers: [],
      tickets: [
        { id: ticket, blockedBy: [] },
        { id: cancelled, state: "cancelled" },
      ],
    });
    expect((await look()).child.comments).toMatchObject([
      { body: "Mine", trusted: true },
      { body: "Theirs", trusted: false },
    ]);
  });

  test.each(FAULTS)("after a fault (%s) in each write, there is one of everything", async (fault) => {
    const { service, epic, ticket, tracker, look } = await withEpic(await start());
    for (const write of [/^AddComment/, /^AddChild/, /^Block$/, /^CreateLabel/, /^Describe/])
      service.fail(write, fault);

    const { top, child } = await look();
    await tracker.post(child, { key: "a", body: "# Hello" });
    await tracker.createTicket(top, { key: "C1", title: "Put it right", description: "How" });
    await tracker.label(child, { add: ["blocked"], remove: [] });
    await tracker.writeCanon(top, "- D1");
    const { children } = await look();
    await tracker.block(children[0], children[1]);

    expect(service.faultsLeft).toEqual([]);
    expect(children.map(keyOf)).toEqual([undefined, "C1"]);
    expect(service.issue(ticket)).toMatchObject({
      comments: [{}],
      labels: ["Frontend", "blocked"],
      blockedBy: [children[1].id],
    });
    expect(service.issue(epic).description.match(/Canon/g)).toHaveLength(1);
    expect((await tracker.read(epic)).tickets).toMatchObject([{ id: ticket, blockedBy: [] }]);
  });

  test("a look whose reply breaks off is asked again", async () => {
    const { service, ticket, look } = await withEpic(await start());
    service.fail(/./, "cut");
    expect((await look()).child.id).toBe(ticket);
  });

  test.each(["a lost reply", "a person"])("a label that %s took off first does not hold back the rest", async (who) => {
    const { service, ticket, tracker, look } = await withEpic(await start());
    service.addLabel(ticket, "blocked");
    const { child } = await look();
    if (who === "a person") service.removeLabel(ticket, "blocked");
    else service.fail(/^(Relabel|RemoveLabels)/, "dropped");
    await tracker.label(child, { add: ["spec-ready"], remove: ["blocked"] });
    expect(service.issue(ticket).labels).toEqual(["Frontend", "spec-ready"]);
  });

  test("a note is updated in place, and only when it has changed", async () => {
    const { service, ticket, tracker, look } = await withEpic(await start());
    for (const body of ["- one", "- two", "- two", "- one"])
      await tracker.post((await look()).child, { key: "a b/ü+", body });

    expect(service.issue(ticket).comments).toMatchObject([{ body: expect.stringContaining("one") }]);
    expect(service.requests.filter((request) => request.endsWith("Comment"))).toEqual([
      "AddComment",
      "EditComment",
      "EditComment",
    ]);
  });

  test("text pings only the person whom a note names, and fits", async () => {
    const { service, tracker, look } = await withEpic(await start());
    const text = `@everyone https://linear.app/example/profiles/boss ${"log line\n".repeat(12_000)} @last`;
    const { top, child } = await look();

    await tracker.post(child, { key: "a", body: text, mention: `@${MEMBER}` });
    await tracker.createTicket(top, { key: "C1", title: text, description: text });
    await tracker.writeCanon(top, text);

    expect(service.pings).toEqual([MEMBER]);
    expect((await look()).child.comments[0].body.length).toBeLessThan(65_536);
  });

  test("a ticket is closed as done or as cancelled", async () => {
    const { service, ticket, tracker, look } = await withEpic(await start());
    for (const [stage, state] of [
      ["done", "Done"],
      ["cancelled", "Canceled"],
      ["waiting", "Todo"],
    ] as const) {
      await tracker.move((await look()).child, stage);
      expect(service.issue(ticket).state).toBe(state);
    }
  });

  test("a short rate limit is waited out, and an outage is `unavailable`", async () => {
    const { service, clock, look } = await withEpic(await start());
    service.fail(/./, "rate-limit");
    await look();
    expect(clock.sleptMs).toBeGreaterThanOrEqual(1000);

    service.fail(/./, "5xx", 3);
    const error = await look().catch((error) => error);
    expect(error).toMatchObject({ code: "unavailable", exitCode: 4 });
    expect(error).not.toBeInstanceOf(CredentialsError);
    await expect(look()).resolves.toBeDefined();
  });

  test.each(["wrong-key", "wrong\nkey", " "])("the key %j is refused by its variable's name", async (key) => {
    const service = await start();
    const opened = trackerOn(service, { env: { [variable]: key } });
    const error = await opened.then((tracker) => tracker.epics()).catch((error) => error);

    expect(error).toBeInstanceOf(CredentialsError);
    expect(error.message).toContain(variable);
    expect(error.message).not.toContain("wrong");
    expect(service.requests.length).toBeLessThan(2);
  });
});

describe("Linear alone", () => {
  test.each([
    ["lock timeout", /is unavailable/],
    ["network error", /is unavailable/],
    ["internal error", /is unavailable/],
    ["ratelimited", /rate limit holds/],
    ["authentication error", /LINEAR_API_KEY/],
    ["forbidden", /LINEAR_API_KEY/],
    ["invalid input", /refused a request/],
  ])("an error is known by its type alone: %s", async (type, message) => {
    const { service, look } = await withEpic(await new LinearStandIn().start());
    service.fail(/./, { status: 200, body: { errors: [{ message: "No", extensions: { type } }] } }, 3);
    await expect(look()).rejects.toThrow(message);
  });

  test("a ticket moves through its own team's states, and takes its own team's labels", async () => {
    const { service, epic, tracker, look } = await withEpic(await new LinearStandIn().start());
    const ticket = service.addIssue({ parent: epic, home: "OPS", priority: 2 });
    service.labels.push({ id: "a", name: "blocked", team: "ENG" }, { id: "b", name: "Hold", team: null });
    const seen = [];
    for (const stage of ["started", "review", "done"] as const) {
      await tracker.move((await look()).children[1], stage);
      seen.push(service.issue(ticket).state);
    }
    await tracker.label((await look()).children[1], { add: ["blocked", "hold"], remove: [] });

    expect(seen).toEqual(["In Progress", "In Review", "Done"]);
    expect((await look()).children[1]).toMatchObject({ id: "OPS-3", priority: 2, labels: ["blocked", "hold"] });
  });

  test("a deleted ticket is not in the epic", async () => {
    const { service, ticket, look } = await withEpic(await new LinearStandIn().start());
    service.trashed.add(ticket);
    expect((await look()).children).toEqual([]);
  });

  test("an epic outside the team or the project is out of scope", async () => {
    const { service, epic } = await withEpic(await new LinearStandIn().start());
    const [inProject, ops] = ["ENG", "OPS"].map((home) => service.addIssue({ home }));
    for (const parent of [inProject, ops]) {
      service.addIssue({ parent });
      service.projects.set(parent, "Shop");
    }
    const tracker = await trackerOn(service, { scope: { project: "shop" } });

    expect(await tracker.epics()).toEqual([inProject]);
    for (const id of [epic, ops])
      await expect(tracker.read(id)).rejects.toThrow(`${id} is not in team ENG, project shop.`);
  });
});

describe("GitHub alone", () => {
  test("a secondary rate limit that comes with HTTP 200 is waited out for a minute", async () => {
    const { service, clock, look } = await withEpic(await new GitHubStandIn().start());
    service.fail(/./, { status: 200, body: { errors: [{ message: "You have exceeded a secondary rate limit." }] } });
    await look();
    expect(clock.sleptMs).toBeGreaterThan(55_000);
  });

  test("a title that an outsider changed is not trusted until someone with write access edits the issue", async () => {
    const { service, ticket, look } = await withEpic(await new GitHubStandIn().start());
    const rename = (by: string) => ({ title: "New", renamed: { by, at: service.now() } });
    const trustedAfter = async (edit: object) => {
      service.edit(ticket, edit);
      service.advance(2000);
      return (await look()).child.trusted;
    };
    expect(await trustedAfter({ author: STRANGER, editor: MEMBER })).toBe(true);
    expect(await trustedAfter(rename(STRANGER))).toBe(false);
    expect(await trustedAfter({ editor: MEMBER })).toBe(true);
    expect(await trustedAfter({ editor: STRANGER })).toBe(false);
    expect(await trustedAfter(rename(MEMBER))).toBe(false);
  });

  test("nothing is sent until a spent quota resets", async () => {
    const { service, clock, look } = await withEpic(await new GitHubStandIn().start());
    service.fail(/./, "long-rate-limit");
    for (const _ of range(2)) await expect(look()).rejects.toThrow(/rate limit holds until/);
    expect(service.requests).toHaveLength(1);

    await clock.sleep(1_800_000);
    await expect(look()).resolves.toBeDefined();
  });

  test("a sub-issue from another repository has an id of its own, and that repository's labels", async () => {
    const { service, epic, tracker, look } = await withEpic(await new GitHubStandIn().start());
    const ticket = service.addIssue({ parent: epic, home: "example/docs.site", author: STRANGER });
    await tracker.label((await look()).children[1], { add: ["frontend"], remove: [] });

    expect((await look()).children[1]).toMatchObject({ id: "example-docs-site-3", trusted: false });
    expect(service.issue(ticket).labels).toEqual(["frontend"]);
  });
});
