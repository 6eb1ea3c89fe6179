import { describe } from "vitest";
import { SERVICES } from "../support/hosting/services.js";
import { scratch, writeFiles } from "../support/repository.js";
import { type Fields, type HostedRig, hostedTrackerConformance, trackerConformance } from "./suite.js";

describe("ticket files", () =>
  trackerConformance(async () => {
    const root = scratch();
    let count = 0;
    const write = (path: string, { description = "", ...front }: Fields) =>
      writeFiles(root, {
        [`epics/${path}.md`]: `---\n${JSON.stringify({ title: "Untitled", ...front })}\n---\n${description}`,
      });
    return {
      config: { kind: "files", dir: "epics" },
      env: {},
      root,
      missing: "E9",
      addEpic(fields) {
        write(`E${++count}/epic`, fields);
        return `E${count}`;
      },
      addTicket(epic, fields) {
        write(`${epic}/T${++count}`, fields);
        return `T${count}`;
      },
      edit: (epic, ticket, fields) => write(`${epic}/${ticket}`, fields),
    };
  }));

describe.each(SERVICES)("the stand-in for $name", ({ name, start }) =>
  hostedTrackerConformance(async () => {
    const service = await start();
    service.pageSize = 3;
    return {
      config: service.tracker as HostedRig["config"],
      env: service.env,
      missing: name === "Linear" || name === "Jira" ? "ENG-99" : "99",
      addEpic: (fields) => service.addIssue(fields),
      addTicket: (parent, fields) => service.addIssue({ parent, ...fields }),
      edit: (_epic, ticket, fields) => service.edit(ticket, fields),
      comment: (issue, text, by) => service.comment(issue, text, by),
      addLabel: (issue, label) => service.addLabel(issue, label),
      close: (issue) => service.edit(issue, { state: "Done" }),
      settle: () => service.advance(1000),
    };
  }),
);
