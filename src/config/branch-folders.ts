/** Folders of branches that hold releases, or what a program pushed. They say nothing of how people name their work. */
const NOT_PEOPLES_WORK = /^(drover|epic|ticket|dependabot|renovate|gh-readonly-queue|releases?|hotfix|stable)\//i;
const LONG_LIVED = /^(HEAD|main|master|trunk|dev|develop|development|staging|production|gh-pages)$/;

/** Of a remote's branches, those that people made for a piece of work. */
export function workBranches(names: Iterable<string>): string[] {
  return [...names].filter((name) => !NOT_PEOPLES_WORK.test(name) && !LONG_LIVED.test(name));
}

/** The first parts of the names, such as `feature`, the commonest first. Each is fit for the `branches` key. */
export function foldersOf(names: string[]): string[] {
  const counts = new Map<string, number>();
  for (const folder of names.flatMap((name) => /^(?!refs\/)(\w[\w-]{0,39})\//i.exec(name)?.[1] ?? []))
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a).map(([folder]) => folder);
}

export function branchesUnder(folder: string): { epic: string; ticket: string } {
  return { epic: `${folder}/{epic}`, ticket: `${folder}/{epic}-{ticket}` };
}
