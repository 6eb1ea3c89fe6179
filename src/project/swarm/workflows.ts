import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Document, parseDocument } from "yaml";
import type { Config } from "../../config/config.js";
import { suffixOf } from "./shared-config.js";

const FOLDER = ".github/workflows";

export interface Workflow {
  /** From the top of the repository. */
  path: string;
  isNew: boolean;
}

/** Writes the workflows for GitHub that the project has a use for, and lacks. Each is idle until `DROVER_PACKAGE` is set. */
export function writeWorkflows(root: string, config: Config): Workflow[] {
  const admit = (): Workflow => write(root, `drover-admit${suffixOf(config.folder)}.yml`, admission(config));
  const sequence = (): Workflow => write(root, "drover-sequence.yml", template("sequence"));
  return [
    ...(config.forge.kind === "github" ? [copyOf(root, "drover forks admit", config.folder) ?? admit()] : []),
    ...(config.leases === "log" ? [copyOf(root, "drover lease sequence") ?? sequence()] : []),
  ];
}

/** A workflow that runs this command already, under whatever name. */
function copyOf(root: string, command: string, folder = ""): Workflow | undefined {
  const files = existsSync(join(root, FOLDER)) ? readdirSync(join(root, FOLDER), { withFileTypes: true }) : [];
  const found = files
    .filter((file) => file.isFile() && /\.ya?ml$/.test(file.name))
    .map(({ name }) => `${FOLDER}/${name}`)
    .find((path) => [command, folder].every((text) => readFileSync(join(root, path), "utf8").includes(text)));
  return found === undefined ? undefined : { path: found, isNew: false };
}

function write(root: string, name: string, workflow: Document): Workflow {
  const path = `${FOLDER}/${name}`;
  if (existsSync(join(root, path))) return { path, isNew: false };
  mkdirSync(join(root, FOLDER), { recursive: true });
  writeFileSync(join(root, path), workflow.toString({ lineWidth: 0, flowCollectionPadding: false }), { flag: "wx" });
  return { path, isNew: true };
}

function template(name: string): Document {
  return parseDocument(readFileSync(new URL(`../../../examples/github-actions/${name}.yml`, import.meta.url), "utf8"));
}

/** It judges only pull requests into an epic's branch, so the project's other contributors never meet it. */
function admission({ branches, folder, leases, setup, verify }: Config): Document {
  const workflow = template("admit");
  const steps = (job: string, index: number, ...rest: string[]): unknown[] => ["jobs", job, "steps", index, ...rest];
  workflow.setIn(["on", "pull_request", "branches"], [branches.epic.replace("{epic}", "*")]);
  workflow.setIn(["jobs", "admit", "if"], "vars.DROVER_PACKAGE != ''");
  if (folder) workflow.set("defaults", { run: { "working-directory": literal(folder) } });
  if (/^(git|log)(#[\w./-]+)?$/.test(leases))
    workflow.setIn(steps("admit", 3, "env", "DROVER_STORE"), `\${{ vars.DROVER_STORE || '${leases}' }}`);
  const commands = Object.entries({ Setup: setup, Verify: verify }).filter(([, run]) => run !== undefined);
  workflow.deleteIn(steps("verify", 1));
  for (const [name, run = ""] of commands) workflow.addIn(["jobs", "verify", "steps"], { name, run: literal(run) });
  return workflow;
}

/** GitHub would take this for the start of an expression. */
function literal(text: string): string {
  return text.replace(/\$\{\{/g, "$& '$&' }}");
}
