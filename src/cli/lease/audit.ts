import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { withDefaults } from "../../leases/open-options.js";
import { AISP_ADDRESS } from "../../leases/stores/aisp/address.js";
import type { Audit } from "../../leases/stores/aisp/audit.js";
import { wholeNumber } from "../options.js";
import { example, printResult } from "../output.js";
import { storeOf } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("audit")
    .description("replay a branch of .aisp claims, and find where two agents held one unit")
    .option("--unit-cap <n>", "how many live claims a unit may have", wholeNumber(1), 1)
    .addHelpText("after", example("drover lease audit --store aisp+https://example.com/project.git"))
    .action(async ({ unitCap }: { unitCap: number }, command: Command) => {
      const { address, options } = await storeOf(command);
      if (!AISP_ADDRESS.test(address)) {
        const hint = "Name one with --store aisp+URL. For other stores, use `lease export --pack` and `lease verify`.";
        throw new DroverError("usage", "`lease audit` reads only a branch of .aisp claims.", hint);
      }
      const [{ openClaimsBranch }, { auditClaims }] = await Promise.all([
        import("../../leases/stores/aisp/branch.js"),
        import("../../leases/stores/aisp/audit.js"),
      ]);
      const branch = await openClaimsBranch(address, await withDefaults(options));
      const audit = auditClaims(await branch.revisions(), unitCap);
      printResult(command, audit, describe(audit, unitCap));
      if (audit.overlaps.length > 0) process.exitCode = 1;
    });
}

function describe({ claims, releases, unreadable, peakLive, overlaps }: Audit, unitCap: number): string {
  const units = new Set(overlaps.map(({ unit }) => unit)).size;
  return [
    `${claims} claims, ${releases} releases, ${unreadable} unreadable, at most ${peakLive} live at once.`,
    `${overlaps.length} overlaps on ${units} units at a cap of ${unitCap}.`,
    ...overlaps.map(
      ({ commit, unit, agent, rivals }) => `  ${commit.slice(0, 10)}  ${unit}: ${agent} beside ${rivals.join(", ")}`,
    ),
  ].join("\n");
}
