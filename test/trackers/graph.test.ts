import fc from "fast-check";
import { expect, test } from "vitest";
import { checkGraph, checkId, findCycle } from "../../src/trackers/graph.js";
import { git } from "../support/repository.js";

function epic(blockers: Record<string, string[]>, outsideBlockers: string[] = []) {
  const tickets = Object.entries(blockers).map(([id, blockedBy]) => ({ id, blockedBy, source: `E1/${id}.md` }));
  return { id: "E1", tickets, outsideBlockers } as Parameters<typeof checkGraph>[0];
}

test("a diamond with a blocker outside the epic passes", () => {
  expect(() => checkGraph(epic({ A: ["X"], B: ["A"], C: ["A"], D: ["B", "C"] }, ["X"]))).not.toThrow();
});

test.each([
  [{ A: ["B"], B: ["C"], C: ["D"], D: ["B"] }, "E1/B.md: blockedBy makes a cycle: B -> C -> D -> B."],
  [{ A: ["A"] }, "E1/A.md: blockedBy makes a cycle: A -> A."],
  [{ api: [], ui: ["apo"] }, 'E1/ui.md: blockedBy names "apo", which is not in epic E1. Did you mean "api"?'],
  [{ A: ["B"] }, 'E1/A.md: blockedBy names "B", which is not in epic E1.'],
  [{ A: [], a: [] }, 'E1/a.md: the id "a" is the same as that of E1/A.md, or differs only in case.'],
])("%j is refused", (blockers, message) => {
  expect(() => checkGraph(epic(blockers))).toThrow(expect.objectContaining({ exitCode: 2, message }));
});

test("a chain of 100,000 does not overflow the stack", () => {
  const chain = Array.from({ length: 100_000 }, (_, index) => ({ id: `T${index}`, blockedBy: [`T${index + 1}`] }));
  expect(findCycle(chain)).toBeUndefined();
  expect(findCycle([...chain, { id: "T100000", blockedBy: ["T0"] }])).toHaveLength(100_002);
});

test("a cycle is found exactly when some ticket can never start, and its path is real", () => {
  const graphs = fc.array(fc.array(fc.nat(8), { maxLength: 2 }), { maxLength: 8 });
  const property = fc.property(graphs, (edges) => {
    const tickets = edges.map((blockers, id) => ({ id: String(id), blockedBy: blockers.map(String) }));
    let stuck = tickets;
    for (const _ of tickets) stuck = stuck.filter(({ blockedBy }) => stuck.some(({ id }) => blockedBy.includes(id)));
    const cycle = findCycle(tickets) ?? [];
    expect(cycle.length > 0).toBe(stuck.length > 0);
    expect(cycle[0]).toBe(cycle.at(-1));
    for (let at = 1; at < cycle.length; at++) expect(tickets[Number(cycle[at - 1])]?.blockedBy).toContain(cycle[at]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(["T1", "ENG-12", "1.10", "_a", "größe"])("the id %s passes, and git takes it", (id) => {
  checkId(id, "here");
  expect(git(".", "check-ref-format", "--normalize", `refs/heads/ticket/${id}`)).toBe(`refs/heads/ticket/${id}`);
});

test.each(["", "a b", "a/b", "a..b", "a.", "a.lock", ".a", "-a", "a~1", "a:b", "@{a", "a\n", "x".repeat(65)])(
  "the id %j is refused",
  (id) => expect(() => checkId(id, "here")).toThrow(/^here: the id .* cannot name a git branch/s),
);
