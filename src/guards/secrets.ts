import { scryptSync } from "node:crypto";
import { type CodeChange, isFile, SUBMODULE, type Version, WITHHELD } from "./change.js";
import { type Finding, finding } from "./finding.js";
import { type Secret, spellingsOf } from "./secret-values.js";
import { lintedSecrets } from "./secretlint.js";

/** Longer than any key, so that one which straddles two pieces is whole in the second. */
const OVERLAP = 16 * 1024;
const MASK = "[secret]";

interface Sighting extends Secret {
  paths: string[];
  place: string;
}

type Search = (path: string, text: string) => Promise<Secret[]>;

/** Looks at all that a push would publish: each commit's message, file names and files, even those since removed. */
export async function secretsGuard(change: CodeChange, known: readonly Secret[]): Promise<Finding[]> {
  const search = searchFor(known);
  const sightings: Sighting[] = [];
  let wasWithheld = false;
  const look = async (id: string, paths: string[], place: string): Promise<void> => {
    const found = new Map<string, Secret>();
    let tail = "";
    await change.scan(id, async (piece) => {
      for (const secret of await search(paths[0] ?? "message", tail + piece)) found.set(secret.value, secret);
      wasWithheld ||= paths.length === 0 && piece.includes(WITHHELD);
      tail = piece.slice(-OVERLAP);
    });
    for (const secret of found.values()) sightings.push({ ...secret, paths, place });
  };

  for (const { id, files } of change.commits) {
    await look(id, [], " in a commit's message");
    for (const { path, before, after } of files) {
      if (!after) continue;
      if (after.mode !== SUBMODULE && after.id !== before?.id) await look(after.id, [path], "");
      const inName = before ? [] : await search("name", path);
      for (const secret of inName) sightings.push({ ...secret, paths: [path], place: " in a file's name" });
    }
  }
  return [...(await findingsOf(sightings, known, change)), ...(wasWithheld ? await masksLeft(change) : [])];
}

/** Drover wrote the mask, and no agent meant it. Code that keeps it is broken in a way that tests seldom show. */
async function masksLeft(change: CodeChange): Promise<Finding[]> {
  const masksIn = async (version: Version | undefined): Promise<number> =>
    ((isFile(version) && (await change.textOf(version))) || "").split(MASK).length - 1;
  const findings: Finding[] = [];
  for (const { path, before, after } of change.files) {
    const count = await masksIn(after);
    if (count > 0 && count > (await masksIn(before)))
      findings.push(finding("secrets", [path], `Leaves the text ${MASK} where a secret was taken out`, [MASK, count]));
  }
  return findings;
}

/** The same for a text that is about to be published by itself, such as a spec at `path`. */
export async function secretsInText(
  { path, text }: { path: string; text: string },
  known: readonly Secret[],
  base: Pick<CodeChange, "baseHas">,
): Promise<Finding[]> {
  const found = await searchFor(known)(path, text);
  const sightings = found.map((secret) => ({ ...secret, paths: [path], place: "" }));
  return masked(await findingsOf(sightings, known, base), known);
}

/** A secret can be in the name of a file or of a test, which any guard may quote. */
export async function masked(findings: readonly Finding[], known: readonly Secret[]): Promise<Finding[]> {
  const mask = await maskFor("findings", findings.flatMap(({ paths, why }) => [...paths, why]).join("\n"), known);
  return findings.map((found) => ({ ...found, paths: found.paths.map(mask), why: mask(found.why) }));
}

/** A function that hides each secret that `text` holds, except those that the base has. */
export async function maskFor(
  path: string,
  text: string,
  known: readonly Secret[],
  base?: Pick<CodeChange, "baseHas">,
): Promise<(text: string) => string> {
  const found = (await searchFor(known)(path, text)).map(({ value }) => value);
  const old = found.length > 0 ? await base?.baseHas(found) : undefined;
  const values = found.filter((value) => !old?.has(value)).sort((a, b) => b.length - a.length);
  return (text) => values.reduce((rest, value) => rest.replaceAll(value, MASK), text);
}

function searchFor(known: readonly Secret[]): Search {
  const spellings = known.flatMap(({ value, what }) => spellingsOf(value).map((value) => ({ value, what })));
  return async (path, given) => {
    // In UTF-16, a zero byte stands beside each of a key's characters.
    const text = given.includes("\0")
      ? given.replace(/(?:[^\0]\0){7,4096}/g, (run) => run.replaceAll("\0", ""))
      : given;
    const ours = spellings.filter(({ value }) => text.includes(value));
    const linted = await lintedSecrets(path, text);
    return [...ours, ...linted.filter(({ value }) => !ours.some((secret) => secret.value === value))];
  };
}

async function findingsOf(
  sightings: Sighting[],
  known: readonly Secret[],
  base: Pick<CodeChange, "baseHas">,
): Promise<Finding[]> {
  if (sightings.length === 0) return [];
  const values = new Set(sightings.map(({ value }) => value));
  const old = await base.baseHas([...values]);
  // A fingerprint is published in the journal, so it must not be a quick way to test guesses at a short password.
  const passwords = known.flatMap(({ value }) => spellingsOf(value)).filter((value) => values.has(value));
  const slowed = new Map(passwords.map((value) => [value, scryptSync(value, "drover", 16).toString("hex")]));
  const findings = sightings
    .filter(({ value }) => !old.has(value))
    .map(({ value, what, paths, place }) => ({
      ...finding("secrets", paths, `Adds ${what}${place}`, [place, slowed.get(value) ?? value]),
      unpushable: true as const,
    }));
  return [...new Map(findings.map((found) => [found.fingerprint, found])).values()];
}
