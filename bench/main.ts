// Runs each `*.bench.ts` in this folder, or only those named: `npm run bench -- driver`.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";

const all = readdirSync(new URL(".", import.meta.url)).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = names.find((name) => !all.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are: ${all.join(", ")}.`);

// With it, each Node process reads certificates as it starts, which pads a baseline and flatters the ratio.
delete process.env.NODE_EXTRA_CA_CERTS;

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  console.log(`\n## ${name}`);
  await (await import(`./${name}.bench.ts`)).run();
}
