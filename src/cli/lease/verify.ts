import type { Command } from "commander";
import { example, printResult } from "../output.js";

const FAULTS_SHOWN = 20;

export function register(lease: Command): void {
  lease
    .command("verify")
    .description("check the chain of a folder of evidence packs, and replay its events against the caps")
    .argument("<dir>", "a folder from `lease export --pack`, or a checkout of the evidence branch")
    .addHelpText("after", example("drover lease verify evidence"))
    .action(async (folder: string, _options: object, command: Command) => {
      const { verifyEvidence } = await import("../../leases/evidence/verify.js");
      const result = await verifyEvidence(folder);
      const { ok, packs, events, heads, faults } = result;
      const lines = ok
        ? [`Sound: ${events} events in ${packs} packs.`, ...heads.map((head) => `Last manifest: ${head}`)]
        : [...faults.slice(0, FAULTS_SHOWN).map(({ where, why }) => `${where}: ${why}`), `Faults: ${faults.length}.`];
      printResult(command, result, lines.join("\n"));
      if (!ok) process.exitCode = 1;
    });
}
