import { conformance } from "../conformance/suite.js";
import { bareRemote } from "../git/remote.js";

conformance("a branch of .aisp claims", {
  address: () => `aisp+${bareRemote().url}`,
  usesClientClock: true,
  claimsOnly: { holdsId: (id) => !/[./\\;{}≜]/.test(id) && Buffer.byteLength(id) < 100, minTtlMs: 600_000 },
});
