import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { everyObjectIn, madeUpToken } from "../support/secrets.js";
import { configure, mergesOn, openToForks, refusals, SLOW } from "./rig.js";

const waitsOf = ({ waitingOn }) => waitingOn.map(({ ticket, kind }) => `${ticket} ${kind}`).sort();

test(
  "a remote worker goes by the driver's guards, whatever its own settings say",
  async () => {
    const token = madeUpToken();
    const project = createProject({
      tickets: { T1: {}, T2: {} },
      config: { retryCeiling: 1, pollEvery: "1s" },
      script: { "T1 implement": `echo ${token} >token.txt`, "T2 implement": "mkdir infra; echo >infra/main.tf" },
    });
    const worker = project.elsewhere();
    configure(worker, "guards: { secrets: off, protected: off }");
    project.configure({ protect: ["infra/**"] });
    await project.signoff();
    await project.drive("--no-deliver", "--once");

    await worker.json("work", "--once");

    expect(waitsOf(await project.status())).toEqual(["T1 blocked", "T2 guard"]);
    expect(everyObjectIn(project.remote).includes(token)).toBe(false);
  },
  SLOW,
);

test(
  "a fork's offer is refused, or waits for a person who allows it or sends it back",
  async () => {
    const token = madeUpToken();
    const project = await openToForks(["ada", "bob", "cy"], {
      tickets: { T1: {}, T2: {}, T3: {} },
      config: { lanes: 3, protect: ["infra/**"] },
    });
    project.offer("ada", "T1", { "token.txt": token });
    project.offer("bob", "T2", { "infra/a.tf": "" });
    project.offer("cy", "T3", { "infra/b.tf": "" });
    await project.drive("--no-deliver", "--once");
    expect(waitsOf(await project.status())).toEqual(["T2 guard", "T3 guard"]);

    await project.json("allow", "E1", "T2");
    await project.json("unblock", "E1", "T3", "--note", "Not there.");
    await project.drive("--no-deliver", "--once");

    expect(mergesOn(project)).toEqual(["T2"]);
    expect(refusals(await project.events())).toEqual(["ada guard", "cy guard"]);
    expect(everyObjectIn(project.remote).includes(token)).toBe(false);
  },
  SLOW,
);
