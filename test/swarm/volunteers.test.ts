import { expect, test } from "vitest";
import { repositoryName } from "../../src/git/same-repository.js";
import { newIdentity } from "../../src/leases/identity.js";
import type { Roster } from "../../src/leases/rules/roster.js";
import { initialSettings } from "../../src/leases/rules/settings.js";
import { forVolunteers } from "../../src/project/swarm/shared-config.js";
import { listings, volunteerFrom } from "../../src/project/swarm/volunteers.js";
import { demandListedKey, welcomeOf } from "../../src/project/swarm/welcome.js";

const from = (given: string) => volunteerFrom(given, "/home/me", "git@example.com:team/project.git");

test.each([
  ["https://example.com/ada/project.git", "ada"],
  ["git@example.com:ada/project.git", "ada"],
  ["ssh://git@example.com:2222/ada/project/", "ada"],
  ["Lovelace=https://example.com/project.git", "Lovelace"],
  [" Lovelace = https://example.com/project.git\r", "Lovelace"],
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
  [["robert", "bob"].map((name) => ({ name, fork: "/bob/p" })), "already has this fork, for robert"],
])("a name that is taken is refused: %j", (volunteers, why) => {
  expect(() => listings(ROSTER, volunteers)).toThrow(why);
});

const listed: Roster = { members: [], owners: [{ name: "Lovelace", fork: "https://example.com/ada/p.git" }] };
const welcome = (fork: string, opensPullRequests = false, denylist: string[] = []) =>
  welcomeOf({ ...initialSettings("a-store"), roster: listed, denylist }, { fork, opensPullRequests });

test("a volunteer is known by any address of their fork, with a warning if the server's name differs", () => {
  expect(welcome("git@example.com:ada/p")).toEqual({ owner: "Lovelace", isListed: true, warnings: [] });
  expect(welcome("my-alias:ada/p.git")).toMatchObject({
    owner: "Lovelace",
    warnings: [expect.stringContaining("at https://example.com/ada/p.git")],
  });
});

test("a volunteer whose work the driver would not take is stopped before they pay for any", () => {
  const bob = "https://example.com/bob/p.git";
  expect(() => welcome(bob)).toThrow("the driver would never read your work");
  expect(welcome(bob, true)).toEqual({ owner: "bob", isListed: false, warnings: [] });
  expect(() => welcome(bob, true, ["bob"])).toThrow("bob is on the denylist");
  expect(() => welcome("git@example.com:ada/p", false, ["lovelace"])).toThrow("on the denylist");
});

test("a machine whose key the roster lacks is given the command that lists it", () => {
  const [mine, other] = [newIdentity("w1"), newIdentity("w1")];
  const member = { agent: "w1", owner: "me", tier: "trusted", status: "active", publicKey: mine.publicKey } as const;
  const hintFor = (members: Roster["members"], identity?: typeof mine, owner?: string) => {
    try {
      demandListedKey({ members, owners: [] }, identity, owner);
    } catch (error) {
      return (error as { hint: string }).hint;
    }
  };
  expect(hintFor([member], mine)).toBeUndefined();
  expect(hintFor([member])).toContain("drover lease keygen");
  expect(hintFor([], mine)).toContain(`roster add w1 --owner w1 --tier trusted --public-key ${mine.publicKey}`);
  expect(hintFor([], mine, "ada")).toContain(`roster add w1 --owner ada --public-key ${mine.publicKey}`);
  expect(hintFor([member], other)).toContain(`roster set w1 --public-key ${other.publicKey}`);
});

test.each([
  ["a merge key", "verify: make\n<<:\n  notify: { webhook: https://example.com/SECRET }\n"],
  ["a comment", "# webhook: https://example.com/SECRET\nverify: make\n"],
  ["old Mac line ends", "verify: make\rNotify:\r  webhook: https://example.com/SECRET\r"],
  ["no-break spaces", "verify:\u00a0make\nheartbeat:\u00a0{ url: https://example.com/SECRET }\n"],
])("the shared drover.yaml carries no secret in %s", (_, yaml) => {
  expect(forVolunteers(yaml)).toBe("verify: make\n");
});

test("the shared drover.yaml keeps every other value as it was written", () => {
  const yaml = 'base: 1.10\nverify: "! grep x: y"\nsetup: "null"\ncopy: null\nlanes: 2\n';
  expect(forVolunteers(`${yaml}leases: postgres://me:SECRET@db/x?password=SECRET`)).toBe(
    `${yaml}leases: postgres://db/x\n`,
  );
});
