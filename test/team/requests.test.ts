import { expect, test } from "vitest";
import type { LinearStandIn } from "../support/hosting/linear.js";
import { headers, TRACKERS, teamOn } from "../support/hosting/team.js";

/** Set TICKETS to measure a larger epic and print the figures. */
const size = Number(process.env.TICKETS ?? 1);
const WRITE = /^(Add|Edit|Create|Update|Remove|Relabel|Move|Close|Describe|Block$)/;

test.each(TRACKERS)(
  "the full process on %s shows each mark, within a budget of requests",
  async (name) => {
    const team = await teamOn(name, { process: "full", pullRequests: true });
    const { tracker, github, epic } = team;
    const [ticket] = Array.from({ length: size }, () => team.addTicket());
    team.script({ [`plan ${ticket}`]: [{ needsCapable: true }] });
    tracker.addLabel(epic, "epic-signed-off");

    expect(await team.drive()).toEqual(["epic-merge"]);

    expect(tracker.issue(ticket).labels.toSorted()).toEqual([
      "needs-capable-delivery",
      "ready-to-implement",
      "spec-ready",
    ]);
    expect(headers(tracker, ticket)).toEqual([
      "# Ticket Claim",
      "# Lane Checkpoint",
      "# Spec Ready",
      "# Ready To Implement",
      "# Child PR Ready",
    ]);
    expect(new Set(headers(tracker, epic))).toEqual(
      new Set([
        "# Signed Off",
        "# Epic Assessment",
        "# Decision Register Entry",
        "# Driver Claim",
        "# Epic PR Ready",
        "# Continuation Brief",
      ]),
    );
    for (const service of new Set([tracker, github])) {
      const { requests, points = 0 } = service as LinearStandIn;
      const writes = requests.filter((request) => WRITE.test(request)).length;
      const perTicket = { requests: requests.length / size, writes: writes / size, points: points / size };
      if (process.env.TICKETS) console.log(name, service.constructor.name, perTicket);
      expect(perTicket.requests).toBeLessThan(200);
      expect(perTicket.writes).toBeLessThan(50);
    }
  },
  120_000 * size,
);
