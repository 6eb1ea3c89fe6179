import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { projectDirectory, stateDirectory } from "../src/state-directory.js";
import { scratch } from "./support/repository.js";

test("on macOS a new project gets a path with no space, and one of the first release stays where it is", () => {
  const home = scratch();
  const mac = { env: {}, platform: "darwin", home } as const;
  const [usual, former] = [join(home, ".local/share/drover"), join(home, "Library/Application Support/drover")];
  expect(stateDirectory(mac)).toBe(usual);

  mkdirSync(join(former, "projects/old"), { recursive: true });
  expect(stateDirectory(mac)).toBe(former);
  expect(projectDirectory("old", mac)).toBe(join(former, "projects/old"));
  expect(projectDirectory("new", mac)).toBe(join(usual, "projects/new"));
  expect(projectDirectory("old", { ...mac, env: { DROVER_STATE_DIR: "/state" } })).toBe("/state/projects/old");
  expect(stateDirectory({ ...mac, platform: "linux" })).toBe(usual);
  expect(stateDirectory({ ...mac, platform: "linux", env: { XDG_DATA_HOME: "/data" } })).toBe("/data/drover");
});
