import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import ts from "typescript";
import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands.js";

const pathOf = (file: string) => fileURLToPath(new URL(`../../${file}`, import.meta.url));
const jsonOf = (file: string) => JSON.parse(readFileSync(pathOf(file), "utf8"));

/** This command and its subcommands, where the help has no example of the command itself. */
function lackingExample(command: Command, parents: string[] = []): string[] {
  const path = [...parents, command.name()];
  const help: string[] = [];
  command.configureOutput({ writeOut: (text) => help.push(text) }).outputHelp();
  const shown = new RegExp(`\\nExample:\\n.*\\bdrover (-C \\S+ )?${path.join(" ")}\\b`, "s").test(help.join(""));
  return [...(shown ? [] : [path.join(" ")]), ...command.commands.flatMap((sub) => lackingExample(sub, path))];
}

test("the help of every command and subcommand has an example of it", async () => {
  const program = new Command("drover");
  for (const load of new Set(COMMANDS.values())) (await load()).register(program);
  expect(program.commands.map((command) => command.name()).sort()).toEqual([...COMMANDS.keys()].sort());
  expect(program.commands.flatMap((command) => lackingExample(command))).toEqual([]);
});

/** Read from the built declarations, as a user's compiler reads them. */
async function exportsOf(entry: string) {
  const { types, default: code } = jsonOf("package.json").exports[entry];
  const program = ts.createProgram([pathOf(types)], { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(pathOf(types)));
  const values = Object.keys(await import(pathOf(code))).sort();
  const names = checker.getExportsOfModule(module).map(({ name }) => name);
  return { values, types: names.filter((name) => !values.includes(name)).sort() };
}

test("the public exports change only on purpose", async () => {
  expect(Object.keys(jsonOf("package.json").exports)).toEqual([".", "./leases", "./package.json"]);
  expect(await exportsOf(".")).toEqual({
    values: ["DroverError", "openProject"],
    types: ["Command", "DriveOptions", "DriveResult", "EpicStatus", "LoggedEvent", "Project", "SignedOff"],
  });
  expect(await exportsOf("./leases")).toEqual({
    values: ["DroverError", "holdLease", "openLeases", "readIdentity"],
    types: [
      "AcquireRequest",
      "Acquired",
      "Denied",
      "Held",
      "HeldLease",
      "Identity",
      "Lease",
      "LeaseClient",
      "LeaseEvent",
      "Leases",
      "OpenOptions",
      "ReleaseRequest",
      "Released",
      "RenewRequest",
      "Renewed",
      "Settings",
      "SettingsChange",
      "Stats",
    ],
  });
});

test("the lock file names no registry but the public one", () => {
  const packages = Object.values<{ resolved?: string }>(jsonOf("package-lock.json").packages);
  expect(packages.filter(({ resolved }) => resolved && !resolved.startsWith("https://registry.npmjs.org/"))).toEqual(
    [],
  );
});
