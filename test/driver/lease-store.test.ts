import { expect, test } from "vitest";
import { createProject } from "../support/project.js";

test.each(["none", "aisp", "aisp#claims"])(
  "with the store %s, which fences nobody, a driver uses git",
  async (leases) => {
    const project = createProject({ config: { leases, outageLimit: "1s" } });
    await project.signoff();
    expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
    expect(project.git("branch", "--list", "claims", "drover/claims")).toMatch(/^\s*drover\/claims$/);
  },
);
