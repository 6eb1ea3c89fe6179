// One contestant, in a process of its own: opens the store, says so, and acquires when it is told to.
import { openLeases } from "../../../dist/leases/index.js";

const leases = await openLeases(process.argv[2]);
process.on("message", async (request) => {
  process.send(await leases.acquire(request).catch((error) => ({ outcome: "threw", message: error.message })));
});
process.on("disconnect", () => leases.close());
process.send("ready");
