import { expect, test } from "vitest";
import { Commits } from "../../src/driver/run/commits.js";
import { World } from "../simulator/world.js";

/** The heads that are fetched when, during each fetch, the journal hears of an entry that leaves the next head. */
async function fetchedWhileHearing(...heads: string[]) {
  const journal = { heard: 0, epic: { ...World.withEpic({ T1: [] }).epic, head: "first" } };
  const fetched: string[] = [];
  async function fetch() {
    fetched.push(journal.epic.head);
    journal.heard++;
    journal.epic.head = heads.shift() ?? journal.epic.head;
  }
  await new Commits({ remote: { fetch } } as never, journal).fetchNamed();
  return fetched;
}

test("a merge that is heard of during a slow fetch is fetched too", async () => {
  expect(await fetchedWhileHearing("second", "third")).toEqual(["first", "second", "third"]);
});

test("other entries do not keep a step from starting", async () => {
  expect(await fetchedWhileHearing()).toEqual(["first"]);
});
