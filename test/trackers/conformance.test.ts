import { describe, expect, test } from "vitest";
import { openTracker } from "../../src/trackers/open.js";
import { SERVICES, useEnv } from "../support/hosting/services.js";
import { scratch, writeFiles } from "../support/repository.js";

type Fields = { title?: string; description?: string; labels?: string[]; blockedBy?: string[] };

/** Each tracker, with the way that a person writes to it. */
const TRACKERS = [
  {
    name: "files",
    async start() {
      const root = scratch();
      let count = 0;
      const write = (path: string, { description = "", ...front }: Fields) =>
        writeFiles(root, {
          [`epics/${path}.md`]: `---\n${JSON.stringify({ title: "Untitled", ...front })}\n---\n${description}`,
        });
      return {
        tracker: await openTracker({ kind: "files", dir: "epics" }, root, ""),
        missing: "E9",
        addEpic(fields: Fields) {
          write(`E${++count}/epic`, fields);
          return `E${count}`;
        },
        addTicket(epic: string, fields: Fields) {
          write(`${epic}/T${++count}`, fields);
          return `T${count}`;
        },
        edit: (epic: string, ticket: string, fields: Fields) => write(`${epic}/${ticket}`, fields),
      };
    },
  },
  ...SERVICES.map(({ name, start }) => ({
    name,
    async start() {
      const service = await start();
      service.pageSize = 3;
      useEnv(service.env);
      return {
        tracker: await openTracker(service.tracker as never, "", ""),
        missing: name === "Linear" ? "ENG-99" : "99",
        addEpic: (fields: Fields) => service.addIssue(fields),
        addTicket: (parent: string, fields: Fields) => service.addIssue({ parent, ...fields }),
        edit: (_epic: string, ticket: string, fields: Fields) => service.edit(ticket, fields),
      };
    },
  })),
];

describe.each(TRACKERS)("the $name tracker", ({ start }) => {
  test("reads an epic's intent, tickets and edges", async () => {
    const { tracker, addEpic, addTicket } = await start();
    const epic = addEpic({ title: "Checkout", description: "Sell things." });
    const cart = addTicket(epic, { title: "Cart", description: "Holds **items**, naïvely 🛒" });
    const pay = addTicket(epic, { title: "Pay", blockedBy: [cart], labels: ["Hold"] });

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
    const { tracker, addEpic, addTicket } = await start();
    const epics = Array.from({ length: 5 }, () => addEpic({}));
    const tickets = epics.map((epic) => addTicket(epic, {}));

    expect((await tracker.epics()).sort()).toEqual(epics.toSorted());
    expect((await tracker.read(epics[1])).tickets.map(({ id }) => id)).toEqual([tickets[1]]);
  });

  test("reads every list to its end", async () => {
    const { tracker, addEpic, addTicket } = await start();
    const epic = addEpic({});
    const blockedBy = Array.from({ length: 11 }, () => addTicket(epic, {}));
    const labels = blockedBy.map((_, index) => `label-${index}`);
    const last = addTicket(epic, { blockedBy, labels });

    const { tickets } = await tracker.read(epic);

    expect(tickets).toHaveLength(12);
    expect(tickets.find(({ id }) => id === last)).toMatchObject({ blockedBy, labels });
  });

  test("sees edits and new tickets at the next read", async () => {
    const { tracker, addEpic, addTicket, edit } = await start();
    const epic = addEpic({});
    const first = addTicket(epic, { description: "Old" });
    await tracker.read(epic);

    const second = addTicket(epic, {});
    edit(epic, first, { description: "New", blockedBy: [second] });

    expect((await tracker.read(epic)).tickets).toMatchObject([
      { description: "New", blockedBy: [second] },
      { id: second },
    ]);
  });

  test("refuses an epic that does not exist as bad input", async () => {
    const { tracker, missing } = await start();
    await expect(tracker.read(missing)).rejects.toMatchObject({ code: "usage" });
    await expect(tracker.read("../x")).rejects.toMatchObject({ code: "usage" });
  });
});
