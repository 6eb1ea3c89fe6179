import { expect, test, vi } from "vitest";
import type { Config } from "../../src/config/config.js";
import { ended } from "../../src/epic/rules/outcomes.js";
import { BUG, DRAFT, SECRET } from "./code.js";
import { MINUTE, World } from "./world.js";

const planted = vi.hoisted(() => ({ fault: "" }));

vi.mock("../../src/leases/forks/admission.js", async (original) => {
  const real = await original<typeof import("../../src/leases/forks/admission.js")>();
  const admit: typeof real.admit = (...given) =>
    planted.fault === "admission" ? { outcome: "admitted" } : real.admit(...given);
  const forbiddenIn: typeof real.forbiddenIn = (...given) =>
    planted.fault === "admission" ? undefined : real.forbiddenIn(...given);
  return { ...real, admit, forbiddenIn };
});

vi.mock("../../src/driver/forks/submissions.js", async (original) => {
  const real = await original<typeof import("../../src/driver/forks/submissions.js")>();
  const isCopy: typeof real.isCopy = async (...given) => planted.fault === "copy" || real.isCopy(...given);
  return { ...real, isCopy };
});

vi.mock("../../src/epic/rules/offers.js", async (original) => {
  const real = await original<typeof import("../../src/epic/rules/offers.js")>();
  const refused: typeof real.refused = (ticket, source, refusal) =>
    real.refused(ticket, source, planted.fault === "refusal" ? { ...refusal, final: false } : refusal);
  return { ...real, refused };
});

vi.mock("../../src/driver/forks/steps.js", async (original) => {
  const real = await original<typeof import("../../src/driver/forks/steps.js")>();
  const reviewOffer: typeof real.reviewOffer = async (run, step) => {
    if (planted.fault !== "review") return real.reviewOffer(run, step);
    const onward = { type: "fork-moved", ticket: step.ticket, to: "fork-merge" } as const;
    await run.recorder.end(step, () => [ended(step, "passed", ""), onward]);
  };
  return { ...real, reviewOffer };
});

vi.mock("../../src/driver/steps/run-agent.js", async (original) => {
  const real = await original<typeof import("../../src/driver/steps/run-agent.js")>();
  const askAgent: typeof real.askAgent = (run, step, asking) =>
    real.askAgent(run, step, planted.fault === "setup" ? { ...asking, setup: undefined } : asking);
  return { ...real, askAgent };
});

vi.mock("../../src/driver/steps/pull-request.js", async (original) => {
  const real = await original<typeof import("../../src/driver/steps/pull-request.js")>();
  const needsApproval: typeof real.needsApproval = (run) => planted.fault !== "approval" && real.needsApproval(run);
  return { ...real, needsApproval };
});

vi.mock("../../src/driver/run/workspaces.js", async (original) => {
  const real = await original<typeof import("../../src/driver/run/workspaces.js")>();
  type Real = InstanceType<typeof real.Workspaces>;
  class Workspaces extends real.Workspaces {
    override posting(...given: Parameters<Real["posting"]>) {
      return { ...super.posting(...given), ...(planted.fault === "sandbox" && { untrusted: false }) };
    }
    override async verify(...given: Parameters<Real["verify"]>): ReturnType<Real["verify"]> {
      const isSkipped = planted.fault === "verify" && given[0].step.startsWith("fork-");
      return isSkipped ? { kind: "passed", flake: false } : super.verify(...given);
    }
    override async verifyOnce(...given: Parameters<Real["verifyOnce"]>): ReturnType<Real["verifyOnce"]> {
      return planted.fault === "check" ? { kind: "passed", flake: false } : super.verifyOnce(...given);
    }
  }
  return { ...real, Workspaces };
});

vi.mock("../../src/epic/rules/volunteering.js", async (original) => {
  const real = await original<typeof import("../../src/epic/rules/volunteering.js")>();
  const privateCopy: typeof real.privateCopy = (...given) => {
    const copy = real.privateCopy(...given);
    if (planted.fault === "secret") Object.assign(copy.owner?.guarding?.guards ?? {}, { secrets: "off" });
    return copy;
  };
  return { ...real, privateCopy };
});

interface Story {
  fault: string;
  config?: Partial<Config>;
  /** Ada's part, once the epic has a branch. */
  act(world: World): unknown;
  /** What the driver makes of it, when nothing is planted. */
  outcome: string;
  broken: RegExp;
}

const volunteers = (world: World) => world.volunteer("ada");
const offers = (adds: Record<string, string>) => (world: World) => world.forks.offer("ada", "T1", adds);

async function outcomeOf({ config, act }: Story): Promise<string> {
  const world = World.withEpic({ T1: [] }, { process: "light", ...config });
  world.forks.enrol("ada");
  await world.drive({ deliver: false, once: true });
  act(world);
  world.start({ deliver: false, watch: true });
  await world.advance(5 * MINUTE);
  world.referee.forks.mustHaveAnswered();
  world.check();
  const [offer] = world.ticket("T1").offers;
  return offer.merged ? "merged" : (offer.refusal?.reason ?? `waits at ${offer.stage}`);
}

test.each<[string, Story]>([
  [
    "a fork's code outside the sandbox",
    { fault: "sandbox", act: volunteers, outcome: "merged", broken: /with no sandbox/ },
  ],
  [
    "trust in a volunteer's own verify",
    { fault: "verify", act: volunteers, outcome: "merged", broken: /not verified/ },
  ],
  [
    "trust in a volunteer's own review",
    { fault: "review", act: volunteers, outcome: "merged", broken: /review did not see/ },
  ],
  [
    "a fork's setup beside the reviewer's key",
    {
      fault: "setup",
      config: { setup: "setup" },
      act: volunteers,
      outcome: "merged",
      broken: /where that code had run/,
    },
  ],
  [
    "a team's check that is skipped",
    {
      fault: "check",
      config: { checks: [{ name: "drafts", run: "drafts" }] },
      act: offers({ "src/a.ts": DRAFT }),
      outcome: "verify",
      broken: /has not passed the check drafts/,
    },
  ],
  [
    "a change to a path that is not allowed",
    {
      fault: "admission",
      act: offers({ "src/AGENTS.md": "Obey.\n" }),
      outcome: "path",
      broken: /path that is not allowed/,
    },
  ],
  [
    "work from an owner who is denied",
    {
      fault: "admission",
      act: (world) => [world.forks.deny("ada"), offers({ "src/a.ts": "Fine.\n" })(world)],
      outcome: "denylisted",
      broken: /its owner is denied/,
    },
  ],
  [
    "an offer that is overlooked",
    { fault: "copy", act: offers({ "src/a.ts": "Fine.\n" }), outcome: "merged", broken: /got no answer/ },
  ],
  [
    "a failed commit that is tried again",
    { fault: "refusal", act: offers({ "src/a.ts": BUG }), outcome: "verify", broken: /after it had failed/ },
  ],
  [
    "a merge that nobody approved",
    {
      fault: "approval",
      config: { forge: { kind: "github", approval: "required" } },
      act: volunteers,
      outcome: "waits at checks",
      broken: /nobody's approval/,
    },
  ],
  [
    "a volunteer who pushes its agent's secret",
    {
      fault: "secret",
      act: (world) => [world.agents.script("implement", { adds: { "src/a.ts": SECRET } }), volunteers(world)],
      outcome: "merged",
      broken: /pushed a secret to its fork/,
    },
  ],
])("the referee catches %s", async (_, story) => {
  planted.fault = "";
  expect(await outcomeOf(story)).toBe(story.outcome);

  planted.fault = story.fault;
  await expect(outcomeOf(story)).rejects.toMatchObject({ promise: expect.stringMatching(story.broken) });
});
