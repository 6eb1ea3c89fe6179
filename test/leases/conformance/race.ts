import { fork } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { scratch } from "../../support/repository.js";

/** Starts processes that share nothing but the store. The function returned has them all acquire at once. */
export async function racers(address: string, count: number, env: Record<string, string> = {}) {
  const children = Array.from({ length: count }, () =>
    fork(new URL("racer.mjs", import.meta.url), [address], {
      execArgv: [],
      env: { ...process.env, DROVER_STATE_DIR: scratch(), ...env },
    }),
  );
  onTestFinished(() => {
    for (const child of children) child.kill();
  });
  await Promise.all(children.map((child) => once(child, "message")));
  return (requestOf: (index: number) => object) =>
    Promise.all(
      children.map(async (child, index) => {
        child.send(requestOf(index));
        return (await once(child, "message"))[0];
      }),
    );
}
