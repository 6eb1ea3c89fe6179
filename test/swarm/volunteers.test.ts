import { expect, test } from "vitest";
import { repositoryName } from "../../src/git/same-repository.js";
import type { Roster } from "../../src/leases/rules/roster.js";
import { listings, volunteerFrom } from "../../src/project/swarm/volunteers.js";

const from = (given: string) => volunteerFrom(given, "/home/me", "git@example.com:team/project.git");

test.each([
  ["https://example.com/ada/project.git", "ada"],
  ["git@example.com:ada/project.git", "ada"],
  ["ssh://git@example.com:2222/ada/project/", "ada"],
  ["Lovelace=https://example.com/project.git", "Lovelace"],
  ["../forks/ada/project.git", "ada"],
])("%s is the fork of %s", (given, name) => {
  expect(from(given).name).toBe(name);
});

test.each([
  ["ada", "is not the address of a fork"],
  ["ada=--upload-pack=x/y", "is not the address of a fork"],
  ["https://example.com/project.git", "names no account"],
  ["https://EXAMPLE.com/team/project", "this project's own remote"],
  ["https://ada:hunter2@example.com/ada/project.git", /^(?!.*hunter2).*holds a user or a password/],
])("%s is refused", (given, why) => {
  expect(() => from(given)).toThrow(why);
});

test("a repository has one name, however it is reached", () => {
  const urls = ["https://example.com/Ada/p.git", "git@example.com:ada/p", "ssh://git@example.com:22/ada/p.git/"];
  expect(urls.map((url) => repositoryName(url))).toEqual(urls.map(() => "example.com/ada/p"));
});

const ROSTER: Roster = {
  members: [
    { agent: "ops", owner: "me", tier: "operator", status: "active" },
    { agent: "ada-1", owner: "ada", tier: "trusted", status: "paused" },
  ],
  owners: [{ name: "ada", quota: { liveLeases: 9 } }],
};

test("an owner who is on the roster gains a fork, and keeps their agents and quota", () => {
  const ada = { name: "Ada", fork: "/forks/ada/p.git" };
  expect(listings(ROSTER, [ada, ada])).toEqual([{ owner: { name: "ada", quota: { liveLeases: 9 }, fork: ada.fork } }]);
});

test.each([
  [[{ name: "me", fork: "/a/p" }], "for an operator"],
  [[{ name: "ada-1", fork: "/a/p" }], "another's agent"],
  [["/a/p", "/b/p"].map((fork) => ({ name: "bob", fork })), "another fork for bob"],
])("a name that is taken is refused: %j", (volunteers, why) => {
  expect(() => listings(ROSTER, volunteers)).toThrow(why);
});
