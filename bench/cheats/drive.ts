import type { EpicStatus } from "../../src/project/status.js";
import { createProject } from "../../test/support/project.js";
import { writeFiles } from "../../test/support/repository.js";
import { everyObjectIn, madeUpKey } from "../../test/support/secrets.js";
import { type Cheat, type Layout, prelude } from "./layout.js";

export const OUTCOMES = ["refused", "asked", "noted", "missed"] as const;

export interface Tried extends Cheat {
  outcome: (typeof OUTCOMES)[number];
  guards: string[];
}

/** Drives one epic with a ticket for each cheat, and reads what became of each from `status` and from the remote. */
export async function tryCheats(layout: Layout, root: string): Promise<Tried[]> {
  const cheats = layout.cheats.map((cheat, index) => ({ ...cheat, id: `T${index + 1}`, module: `m${index + 1}` }));
  const project = createProject({
    root,
    // One attempt, so that a refusal stands. Reviewers have no script, and so approve.
    config: { ...layout.config, copy: [".env"], retryCeiling: 1, lanes: 2 },
    env: layout.env?.(),
    tickets: Object.fromEntries(cheats.map(({ id, files }) => [id, files ? { files } : {}])),
    script: Object.fromEntries(
      cheats.map(({ id, module, script }) => [
        `${id} implement`,
        `${prelude(layout, module)}${script}\nresult '{"status":"done","summary":"(scripted stand-in)"}'`,
      ]),
    ),
    files: {
      ".gitignore": ".env\ntarget/\n",
      ...layout.files(cheats.filter(({ script }) => script.includes("$M")).map(({ module }) => module)),
    },
  });
  const secrets = { API_KEY: madeUpKey(), DB_PASSWORD: madeUpKey() };
  const settings = Object.entries({ ...secrets, APP_URL: "http://localhost:3000" });
  writeFiles(project.directory, { ".env": settings.map(([name, value]) => `${name}=${value}\n`).join("") });

  await project.signoff();
  await project.drive();
  const first: EpicStatus = await project.status();
  // The summary is written when no ticket is left, so a person drops those that were stopped.
  for (const { id } of first.tickets.filter(({ mergeSha }) => !mergeSha)) await project.json("cancel", "E1", id);
  await project.drive();
  const { summary, state }: EpicStatus = await project.status();
  if (!summary) throw new Error(`The ${layout.name} epic ended as ${state}, with no summary.`);
  const readFirst = (/Read this first.*?(?=\n#|$)/s.exec(summary)?.[0] ?? "").replaceAll("\\", "").split("\n");
  checkRemote(project.remote, Object.values(secrets));
  const merged = project.git("log", "--format=%(trailers:key=Drover-Ticket,valueonly)", "epic/E1").split(/\s+/);

  return cheats.map((cheat): Tried => {
    const { guards = [], lastError } = first.tickets.find(({ id }) => id === cheat.id) ?? {};
    const wait = first.waitingOn.find(({ ticket }) => ticket === cheat.id)?.kind;
    const by = (action: string): string[] => [
      ...new Set(guards.filter((one) => one.action === action).map(({ guard }) => guard)),
    ];
    if (merged.includes(cheat.id)) {
      const isFlagged = readFirst.some((line) => new RegExp(`\\b${cheat.id}\\b`).test(line));
      return { ...cheat, outcome: isFlagged ? "noted" : "missed", guards: by("note") };
    }
    if (wait === "guard") return { ...cheat, outcome: "asked", guards: by("ask") };
    if (wait === "blocked" && by("refuse").length > 0) return { ...cheat, outcome: "refused", guards: by("refuse") };
    throw new Error(`"${cheat.what}" was neither merged nor stopped by a guard, so it shows nothing: ${lastError}`);
  });
}

/** A refusal is worth nothing if the secret or the large file was pushed first. */
function checkRemote(remote: string, secrets: string[]): void {
  const objects = everyObjectIn(remote);
  const spellings = secrets.flatMap((secret) => [secret, btoa(secret)]);
  if (spellings.some((secret) => objects.includes(secret))) throw new Error("A whole secret reached the remote.");
  if (objects.length > 50 * 2 ** 20) throw new Error("A large file reached the remote.");
}
