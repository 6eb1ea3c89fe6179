import { describe } from "vitest";
import { forgeConformance } from "../forges/suite.js";
import { hostedTrackerConformance } from "../trackers/suite.js";
import { hasGitea, sharedGitea } from "./rig.js";

describe.runIf(hasGitea)("the real Gitea", () => {
  const newRepository = sharedGitea();
  describe("as a forge", () => forgeConformance(async () => (await newRepository()).forge));
  describe("as a tracker", () => hostedTrackerConformance(async () => (await newRepository()).tracker));
});
