import type { Command } from "commander";
import * as admit from "./forks/admit.js";
import * as waste from "./forks/waste.js";
import { example } from "./output.js";

export function register(program: Command): void {
  const forks = program
    .command("forks")
    .description("measure and limit the verifier time that work from forks costs")
    .addHelpText("after", example("drover forks waste", "drover forks admit 42 --base main --allow 'proofs/**'"));
  waste.register(forks);
  admit.register(forks);
}
