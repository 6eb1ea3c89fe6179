import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { identityFile, newIdentity } from "../../leases/identity.js";
import { checkedId } from "../../leases/requests.js";
import { createSecretFile } from "../../leases/secret-file.js";
import { example, printResult } from "../output.js";

export function register(lease: Command): void {
  lease
    .command("keygen")
    .description("make the key with which an agent signs its requests")
    .requiredOption("--agent <agent>", "its name on the roster")
    .requiredOption("--out <file>", "where to keep the key; not in a repository")
    .addHelpText("after", example("drover lease keygen --agent ada-1 --out ~/.ssh/drover-ada-1.json"))
    .action(({ agent, out }: { agent: string; out: string }, command: Command) => {
      const identity = newIdentity(checkedId("agent", agent));
      if (!createSecretFile(out, identityFile(identity))) {
        throw new DroverError("usage", `${out} exists, and a key is never overwritten.`, "Name another file.");
      }
      const { publicKey } = identity;
      const text = `Wrote ${out}. Keep it secret, and name it in DROVER_IDENTITY.\nSend an operator the public key of ${agent}: ${publicKey}`;
      printResult(command, { agent, publicKey, file: out }, text);
    });
}
