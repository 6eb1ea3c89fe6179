import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CredentialsError } from "../../src/errors.js";
import { blockQuote, literal } from "../../src/inert.js";
import { namedBlockers } from "../../src/trackers/gitlab/issue.js";
import { showsCanon, withCanon, withoutCanon } from "../../src/trackers/hosted/canon.js";
import { isPosted, keyOf, stampOf } from "../../src/trackers/hosted/stamp.js";
import { markdownOf } from "../../src/trackers/jira/read-document.js";
import { documentOf, edited } from "../../src/trackers/jira/write-document.js";
import { inheritedBy, OWN_SECRETS } from "../../src/workers/environment.js";
import { GitLabStandIn } from "../support/hosting/gitlab.js";
import { JiraStandIn } from "../support/hosting/jira.js";
import { checkDocument, type Node, shownOf, typedIn } from "../support/hosting/jira-documents.js";
import { REST_SERVICES, skippingClock, trackerOn, useEnv } from "../support/hosting/services.js";
import { type Fault, MEMBER, STRANGER, type StandIn } from "../support/hosting/stand-in.js";

const CORRECTIVE = { key: "C1", title: "Put it right", description: "How" };
const range = (length: number) => Array.from({ length }, (_, index) => index);

async function withEpic<S extends StandIn>(service: S) {
  const epic = service.addIssue({ description: "The intent." });
  const ticket = service.addIssue({ parent: epic });
  const clock = skippingClock();
  const tracker = await trackerOn(service, { clock });
  const look = async () => {
    const family = await tracker.look(epic);
    return { top: family.epic, child: family.children[0], children: family.children };
  };
  return { service, epic, ticket, tracker, clock, look };
}

test("no worker inherits a credential, and an e-mail address is not taken for a secret", () => {
  expect(inheritedBy({ GITLAB_TOKEN: "a", JIRA_API_TOKEN: "b", JIRA_EMAIL: "c", PATH: "d" }, false)).toEqual({
    PATH: "d",
  });
  expect(["JIRA_API_TOKEN", "JIRA_EMAIL"].map((name) => OWN_SECRETS.test(name))).toEqual([true, false]);
});

describe.each(REST_SERVICES)("$name", ({ start }) => {
  test("an epic of more than a page is read whole, and an idle look then costs at most four requests", async () => {
    const { service, epic, ticket, look } = await withEpic(await start());
    for (const _ of range(100)) service.addIssue({ parent: epic });
    for (const index of range(120)) service.comment(ticket, `Comment ${index}`);
    service.advance(120_000);

    const { children, child } = await look();
    service.requests.length = 0;

    expect([children.length, child.comments.map(({ body }) => body)]).toEqual([
      101,
      range(120).map((index) => `Comment ${index}`),
    ]);
    expect((await look()).children).toEqual(children);
    expect(service.requests.length).toBeLessThanOrEqual(4);
  });

  test.each<Fault>(["rate-limit", "5xx", "5xx-after-write", "cut"])(
    "after a fault (%s), there is one comment and one ticket",
    async (fault) => {
      const { service, tracker, look } = await withEpic(await start());
      const { top, child } = await look();
      for (const write of [/^POST .*\/(notes|comment)$/, /^POST .*\/issues?$/]) service.fail(write, fault);
      await tracker.post(child, { key: "a", body: "# Hello" });
      await tracker.createTicket(top, CORRECTIVE);

      expect(service.faultsLeft).toEqual([]);
      expect((await look()).children.map((each) => [keyOf(each), each.comments.length])).toEqual([
        [undefined, 1],
        ["C1", 0],
      ]);
    },
  );

  test("text pings only the person whom a note names, fits, and is known again", async () => {
    const { service, epic, tracker, look } = await withEpic(await start());
    const text = `# Log\n\n@all [~accountid:712020:boss]\n\n\`\`\`\n${'- "log" `line`\n'.repeat(9000)}\n@[712020:boss]`;
    const note = { key: "a", body: text, mention: `@${MEMBER}` };
    const { top, child } = await look();
    await tracker.post(child, note);
    await tracker.createTicket(top, { key: "C1", title: text, description: text });
    await tracker.writeCanon(top, text.slice(7));

    const after = await look();
    expect(service.pings).toEqual([MEMBER]);
    expect([
      isPosted(after.child, note),
      keyOf(after.children[1]),
      showsCanon(after.top.description, text.slice(7)),
    ]).toEqual([true, "C1", true]);
    expect(after.child.comments[0].body).toMatch(/^# Log\n/);
    expect((await tracker.read(epic)).intent).toBe("The intent.");
  });

  test("a sign-off label counts only from a member, and not if the service will not say who is one", async () => {
    const { service, epic, tracker, look } = await withEpic(await start());
    const { top } = await look();
    const isTrustedFrom = (person: string) => {
      service.removeLabel(epic, "epic-signed-off");
      service.addLabel(epic, "epic-signed-off", person);
      return tracker.isLabelTrusted(top, "epic-signed-off");
    };
    expect(await tracker.isLabelTrusted(top, "epic-signed-off")).toBe(false);
    expect([await isTrustedFrom(MEMBER), await isTrustedFrom(STRANGER)]).toEqual([true, false]);
    service.fail(/members|assignable/, { status: 403, body: {} });
    await expect(isTrustedFrom("another")).rejects.toBeInstanceOf(CredentialsError);

    const theirs = service.addIssue({ author: STRANGER, labels: ["epic-signed-off"] });
    expect(await tracker.isLabelTrusted((await tracker.look(theirs)).epic, "epic-signed-off")).toBe(false);
  });

  test("a title that an outsider changed is not trusted until a member edits the description", async () => {
    const { service, ticket, look } = await withEpic(await start());
    service.edit(ticket, { title: "New", renamed: { by: STRANGER, at: service.now() } });
    expect((await look()).child.trusted).toBe(false);
    service.advance(1);
    service.edit(ticket, { description: "Checked", editor: MEMBER });
    expect((await look()).child.trusted).toBe(true);
  });

  test("nothing is sent until a long rate limit is over", async () => {
    const { service, clock, look } = await withEpic(await start());
    service.fail(/./, "long-rate-limit");
    for (const _ of range(2)) await expect(look()).rejects.toThrow(/rate limit holds until/);
    expect(service.requests).toHaveLength(1);
    await clock.sleep(1_800_000);
    expect((await look()).children).toHaveLength(1);
  });
});

describe("GitLab alone", () => {
  test.each([
    ["Blocked by #3", ["#3"]],
    ["Text\r\n- **Blocked by:** #3, #4 and #5+. See #6", ["#3", "#4", "#5"]],
    ["blocked by docs#3, other/group/name#4", ["acme/web/docs#3", "other/group/name#4"]],
    [
      "Blocked by https://example.com/git/a/b/-/issues/3 https://example.com/git/a/b/-/work_items/4",
      ["a/b#3", "a/b#4"],
    ],
    ["Blocked by https://elsewhere.example/a/b/-/issues/3", []],
    ["> Blocked by #2\nIt is not blocked by #3\nBlocked by nothing, unlike #4\nBlocked by ..#5", []],
  ])("%j names the blockers %j", (text, blockers) => {
    const found = namedBlockers(text, "https://example.com/git", "acme/web/shop");
    expect(found.map(({ project, iid }) => `${project}#${iid}`)).toEqual(blockers);
  });

  test("no more than a hundred blockers are read from a text", () => {
    expect(namedBlockers(`Blocked by ${"#1 ".repeat(300_000)}`, "https://example.com", "a/b")).toHaveLength(100);
  });

  test("on the free plan, edges are lines, and Drover's own is one comment", async () => {
    const { service, epic, ticket, tracker, look } = await withEpic(await new GitLabStandIn().start());
    service.isPaid = false;
    const related = service.addIssue({});
    const [open, closed] = ["Todo", "Done"].map((state) => service.addIssue({ home: "acme/docs", state }));
    const description = `Blocked by acme/docs#${open}, acme/docs#${closed} and #404`;
    service.edit(ticket, { description, blockedBy: [related] });
    await tracker.createTicket((await look()).top, CORRECTIVE);
    const { children } = await look();
    service.fail(/^POST .*notes$/, "dropped");
    for (const _ of ["once", "again"]) await tracker.block(children[0], children[1]);

    const outside = [`acme-docs-${open}`, "404"];
    expect((await look()).child).toMatchObject({ description, blockedBy: [...outside, children[1].id], comments: [] });
    expect(service.issue(ticket).comments).toHaveLength(1);
    expect((await tracker.read(epic)).outsideBlockers).toEqual(outside);
  });

  test("a link that did not move the issue's time is seen", async () => {
    const { service, epic, ticket, look } = await withEpic(await new GitLabStandIn().start());
    const blocker = service.addIssue({ parent: epic });
    await look();
    service.advance(30_000);
    service.issue(ticket).blockedBy = [blocker];
    service.touch(service.issue(ticket));
    service.advance(600_000);
    expect((await look()).child.blockedBy).toEqual([blocker]);
  });

  test("no line is run as a quick action, not even a person's own, and each reads as it was", async () => {
    const { service, epic, tracker, look } = await withEpic(await new GitLabStandIn().start());
    const [intent, body] = ["Type\n/close\nor run\n/usr/bin/true", "/Close\n/label ~a\n/confi\rdential\n\n/move a/b"];
    service.edit(epic, { description: intent });
    const { top, child } = await look();
    for (const each of [body, `${body}!`]) await tracker.post((await look()).child, { key: "a", body: each });
    await tracker.createTicket(top, { ...CORRECTIVE, description: body });
    await tracker.writeCanon(top, body);

    expect(service.quickActions).toEqual([]);
    expect((await tracker.read(epic)).intent).toBe(intent);
    expect((await look()).child).toMatchObject({
      id: child.id,
      comments: [{ body: expect.stringMatching(/^\/Close\n\/label/) }],
    });
  });

  test("an outsider's issue is invited by a Developer's label, and a bot's comment counts only with a stamp", async () => {
    const { service, epic, ticket, look } = await withEpic(await new GitLabStandIn().start());
    service.addIssue({ parent: epic, author: STRANGER });
    service.addIssue({ parent: epic, author: STRANGER, labellers: { [`epic::${epic}`]: MEMBER } });
    service.roles.project_7_bot_1a2b = 30;
    for (const text of ["Do this", "`drover:1 a 00000000`"]) service.comment(ticket, text, "project_7_bot_1a2b");

    const { children, child } = await look();
    expect(children.map(({ isUninvited }) => isUninvited)).toEqual([undefined, true, undefined]);
    expect(child.comments.map(({ trusted }) => trusted)).toEqual([false, true]);
  });
});

describe("Jira alone", () => {
  test("while the search is behind, no ticket is missed or made twice, and no old label signs off", async () => {
    const { service, epic, ticket, tracker, look } = await withEpic(await new JiraStandIn().start());
    const leaves = service.addIssue({ parent: epic });
    service.addLabel(epic, "epic-signed-off");
    const { top } = await look();
    service.freezeSearch();
    service.removeLabel(epic, "epic-signed-off");
    service.edit(leaves, { parent: undefined });
    for (const _ of range(150)) service.addIssue({});
    const added = service.addIssue({ parent: epic });
    service.fail(/^POST .*\/issue$/, "dropped");
    await tracker.createTicket(top, CORRECTIVE);

    const restarted = await trackerOn(service);
    await restarted.createTicket(top, CORRECTIVE);
    expect((await restarted.look(epic)).children.map((each) => keyOf(each) ?? each.id)).toEqual([ticket, added, "C1"]);
    expect(service.children(epic)).toHaveLength(3);
    expect(await restarted.epics("epic-signed-off")).toEqual([]);
  });

  test("neither an issue that Jira fails to give nor a token that expires makes a ticket vanish", async () => {
    const { service, ticket, tracker, look } = await withEpic(await new JiraStandIn().start());
    service.unreadable.add(ticket);
    expect((await look()).children).toHaveLength(1);
    useEnv({ JIRA_API_TOKEN: "expired" });
    await expect(look()).rejects.toBeInstanceOf(CredentialsError);
    await expect(tracker.epics()).rejects.toBeInstanceOf(CredentialsError);
  });

  test("a label is one value in a query, and a key or project that is wrong is named", async () => {
    const { service, tracker } = await withEpic(await new JiraStandIn().start());
    expect(await tracker.epics('x" OR project != "\\')).toEqual([]);
    for (const key of ['ENG-1" OR "a', "OPS-1", "1"])
      await expect(tracker.read(key)).rejects.toThrow("is not the key of an issue in the Jira project ENG");
    await expect((await trackerOn(service, { scope: { project: "nope" } })).epics()).rejects.toThrow(
      /^Jira: No project .*NOPE/,
    );
    const copied = await trackerOn(service, { scope: { project: "eng", url: `${service.url}/browse/ENG-1` } });
    expect(await copied.epics()).toEqual(["ENG-1"]);
  });

  test("a customer and an app do not steer, though they can be given issues", async () => {
    const { service, ticket, look } = await withEpic(await new JiraStandIn().start());
    for (const type of ["customer", "app", "atlassian"]) {
      service.members.push(type);
      service.accountTypes[type] = type;
      service.comment(ticket, "Do this", type);
    }
    expect((await look()).child.comments.map(({ trusted }) => trusted)).toEqual([false, false, true]);
  });

  test("a ticket goes through a strict workflow a step at a time, with the resolution that is asked for", async () => {
    const { service, ticket, tracker, look } = await withEpic(await new JiraStandIn().start());
    service.workflow = { Todo: ["In Progress"], "In Progress": ["Todo", "In Review"], "In Review": ["Done"], Done: [] };
    service.asksResolution = true;
    service.edit(ticket, { priority: 2 });
    service.fail(/^POST .*transitions$/, "dropped");
    await tracker.move((await look()).child, "done");

    const { child } = await look();
    expect(child).toMatchObject({ stage: "done", stages: ["waiting", "started", "review", "done"], priority: 2 });
    await expect(tracker.move(child, "started")).rejects.toThrow(`no way to take ${ticket}`);
    service.resolutions.set(ticket, "Won't Do");
    expect((await look()).child.stage).toBe("cancelled");
  });

  test("a ticket that begins does not go to Blocked, which Jira counts as in progress", async () => {
    const { service, ticket, tracker, look } = await withEpic(await new JiraStandIn().start());
    await tracker.move((await look()).child, "started");
    expect(service.issue(ticket).state).toBe("In Progress");
  });

  test("a story is an epic of its subtasks", async () => {
    const { service, epic, tracker, look } = await withEpic(await new JiraStandIn().start());
    service.stories.add(epic);
    await tracker.createTicket((await look()).top, CORRECTIVE);
    expect([await tracker.epics(), service.children(epic).length]).toEqual([[epic], 2]);
  });

  test("what people put in a description is read as Markdown, and the canon leaves it as it was", async () => {
    const { service, epic, tracker, look } = await withEpic(await new JiraStandIn().start());
    const node = (type: string, content?: Node[], attrs?: Node["attrs"]): Node => ({
      type,
      ...(content && { content }),
      ...(attrs && { attrs }),
    });
    const text = (text: string) => [{ type: "text", text }];
    const row = (...cells: string[]) =>
      node(
        "tableRow",
        cells.map((cell) => node("tableCell", typedIn(cell))),
      );
    const above = [
      node("panel", [node("paragraph", [...text("Ask "), node("mention", undefined, { id: "1", text: "@Ada" })])], {
        panelType: "info",
      }),
      node("paragraph", []),
      node("table", [row("a|b", "c"), row("1", "2")]),
      node("orderedList", [
        node("listItem", [...typedIn("One"), node("bulletList", [node("listItem", typedIn("Inner"))])]),
      ]),
      node("taskList", [node("taskItem", text("Tested"), { state: "DONE" })]),
      node("codeBlock", text("```\nx"), { language: "md" }),
    ];
    const below = [
      node("mediaSingle", [node("media", undefined, { id: "9", alt: "a.png" })]),
      node("somethingNew", text("New")),
    ];
    service.describe(epic, above);
    await tracker.writeCanon((await look()).top, "- **D1**: One");
    service.describe(epic, [...service.blocksOf(service.issue(epic)), ...below]);
    await tracker.writeCanon((await look()).top, "- **D1**: One\n- **D2**: Two");

    const blocks = service.blocksOf(service.issue(epic));
    expect([blocks.slice(0, above.length), blocks.slice(above.length + 3), service.pings]).toEqual([above, below, []]);
    expect((await tracker.read(epic)).intent).toBe(
      [
        "> Ask @Ada",
        "| a\\|b | c |\n| --- | --- |\n| 1 | 2 |",
        "1. One\n   - Inner",
        "- [x] Tested",
        "````md\n```\nx\n````",
        "[attachment: a.png]",
        "New",
      ].join("\n\n"),
    );
  });

  test("any text makes a valid document that shows it as it is, and keeps its stamp and the canon's", () => {
    const unit = fc.constantFrom(..."`*_[]<>\\#-> \n@a1.🐑", "## ", "https://a.example/x", "`drover:1 canon 00000000`");
    const stamp = "`drover:1 key 12345678`";
    fc.assert(
      fc.property(fc.string({ unit }), (text) => {
        const written = documentOf(`${text}\n\n${stamp}`);
        checkDocument(written);
        expect(stampOf({ body: markdownOf(written.content), trusted: true })?.key).toBe("key");
        const shown = shownOf(documentOf(blockQuote(text)).content);
        expect(shown.replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));

        const canon = `- ${literal(text)}`;
        const once = edited(typedIn("Intent"), (now) => withCanon(now, canon)).content;
        const twice = markdownOf(edited(once, (now) => withCanon(now, `${canon}!`)).content);
        expect([showsCanon(twice, `${canon}!`), withoutCanon(twice)]).toEqual([true, "Intent"]);
      }),
      { numRuns: 200, seed: 1 },
    );
  });
});
