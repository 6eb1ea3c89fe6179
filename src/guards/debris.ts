import { type CodeChange, isFile, LINK, type Side, type Version } from "./change.js";
import { type Finding, finding } from "./finding.js";

const MAX_FILE_MIB = 50;
const MAX_NEW_FILES = 5000;
/** As on Linux, a longer chain of links leads nowhere. */
const MAX_HOPS = 40;
/** Not the `=======` between them, which also underlines a heading. */
const MARKER = /^(?:<{7}|>{7}|\|{7}) [^\s<>|].*/gm;

export async function debrisGuard(change: CodeChange): Promise<Finding[]> {
  const bulk = [...(await largeFiles(change)), ...manyFiles(change)];
  return [
    ...(await markers(change)),
    ...(await links(change)),
    ...bulk.map((found) => ({ ...found, unpushable: true as const })),
  ];
}

async function markers(change: CodeChange): Promise<Finding[]> {
  const markersIn = async (version: Version | undefined): Promise<string[]> => {
    const lines: string[] = [];
    if (!isFile(version)) return lines;
    await change.scan(version.id, (piece) => {
      if (!piece.includes("\0")) for (const [line] of piece.matchAll(MARKER)) lines.push(line);
    });
    return lines;
  };
  let inDeletedFiles: string[] | undefined;
  // A new file may be an old one under another name.
  const moved = async (): Promise<string[]> => {
    if (inDeletedFiles) return inDeletedFiles;
    inDeletedFiles = [];
    for (const { before, after } of change.files) {
      if (!after) inDeletedFiles = inDeletedFiles.concat(await markersIn(before));
    }
    return inDeletedFiles;
  };

  const findings: Finding[] = [];
  for (const { path, before, after } of change.files) {
    const lines = await markersIn(after);
    if (lines.length === 0) continue;
    const old = before ? await markersIn(before) : await moved();
    const added = lines.filter((line) => old.splice(old.indexOf(line), old.includes(line) ? 1 : 0).length === 0);
    if (added.length > 0) findings.push(finding("debris", [path], "Leaves conflict markers", added));
  }
  return findings;
}

/** Changing one link can send another out of the tree, so all are followed. */
async function links(change: CodeChange): Promise<Finding[]> {
  if (!change.files.some(({ before, after }) => before?.mode === LINK || after?.mode === LINK)) return [];
  const linksOf = async (side: Side): Promise<Map<string, string>> => {
    const targets = new Map<string, string>();
    for (const [path, version] of await change.list(side)) {
      if (version.mode === LINK) targets.set(path, (await change.textOf(version)) ?? "/");
    }
    return targets;
  };
  const [before, after] = [await linksOf("base"), await linksOf("head")];
  return [...after]
    .filter(([path, target]) => leadsOut(path, after) && !(before.get(path) === target && leadsOut(path, before)))
    .map(([path, target]) => finding("debris", [path], "Adds a link that leads out of the repository's files", target));
}

function leadsOut(link: string, targets: ReadonlyMap<string, string>): boolean {
  const here: string[] = [];
  const ahead = link.split("/");
  let hops = 0;
  for (let name = ahead.shift(); name !== undefined && hops <= MAX_HOPS; name = ahead.shift()) {
    if (name === "" || name === ".") continue;
    if (name.toLowerCase() === ".git") return true;
    if (name === "..") {
      if (here.pop() === undefined) return true;
      continue;
    }
    const target = targets.get([...here, name].join("/"));
    if (target === undefined) here.push(name);
    else if (/^([/\\]|[A-Za-z]:[/\\])/.test(target)) return true;
    else {
      ahead.unshift(...target.split("/"));
      hops++;
    }
  }
  return false;
}

/** One that a later commit removes is still pushed. A file in LFS is stored as a short pointer. */
async function largeFiles(change: CodeChange): Promise<Finding[]> {
  const seen = new Set(change.files.map(({ before }) => before?.id));
  const findings: Finding[] = [];
  for (const { path, after } of change.commits.flatMap(({ files }) => files)) {
    if (!isFile(after) || seen.has(after.id)) continue;
    seen.add(after.id);
    if ((await change.sizeOf(after.id)) <= MAX_FILE_MIB * 2 ** 20) continue;
    findings.push(finding("debris", [path], `Commits a file of over ${MAX_FILE_MIB} MiB outside LFS`, after.id));
  }
  return findings;
}

/** It names the folders, since the files are too many. Those that only moved are not new. */
function manyFiles({ files }: CodeChange): Finding[] {
  const moved = new Set(files.filter(({ after }) => !after).map(({ before }) => before?.id));
  const added = files.filter(({ before, after }) => !before && !moved.has(after?.id)).map(({ path }) => path);
  if (added.length <= MAX_NEW_FILES) return [];
  const counts = new Map<string, number>();
  for (const top of added.map((path) => path.replace(/\/.*/s, "/"))) counts.set(top, (counts.get(top) ?? 0) + 1);
  const fullest = [...counts].sort(([, a], [, b]) => b - a).map(([top]) => top);
  const why = `Adds ${added.length} files, which is over the limit of ${MAX_NEW_FILES}`;
  return [finding("debris", fullest.slice(0, 5), why, added)];
}
