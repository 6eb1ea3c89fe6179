// A program of a user's. scripts/check-package.sh compiles and runs it against the installed package.
import { DroverError, type EpicStatus, openProject } from "drover";
import { type Acquired, DroverError as LeasesError, openLeases } from "drover/leases";

const project = await openProject("demo");
const status: EpicStatus = await project.status("E1");
await project.close();
if (!status.tickets.some(({ state }) => state === "merged")) throw new Error("The demo merged no ticket.");

// SQLite is the one native part.
const leases = await openLeases("sqlite:leases.db", { create: true });
const got: Acquired = await leases.acquire({ unit: "T1", agent: "ada-1", ttlMs: 60_000 });
await leases.close();
if (got.outcome !== "granted") throw new Error(`The lease was not granted: ${got.outcome}.`);
// No server listens on a socket in this folder, so the PostgreSQL driver loads and then finds nothing.
const refusal = await openLeases(`postgres:///leases?host=${process.cwd()}`).then(String, String);
if (!refusal.includes("ENOENT")) throw new Error(`The PostgreSQL store did not try to connect: ${refusal}`);
if (DroverError !== LeasesError) throw new Error("The entry points have two kinds of error.");

export function misuse(): void {
  // @ts-expect-error: this would compile if the types had decayed to `any`.
  void project.status(1);
  // @ts-expect-error: and so would this.
  void leases.acquire({ unit: "T1" });
}
