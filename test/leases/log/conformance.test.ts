import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { identityFile, newIdentity } from "../../../src/leases/identity.js";
import { scratch } from "../../support/repository.js";
import { conformance } from "../conformance/suite.js";
import { bareRemote } from "../git/remote.js";

conformance("a signed log", {
  address: () => `log+${bareRemote().url}`,
  usesClientClock: true,
  modelRuns: 2,
  identityFile() {
    const path = join(scratch(), "operator.json");
    writeFileSync(path, identityFile(newIdentity("operator")));
    return path;
  },
});
