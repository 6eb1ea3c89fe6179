/** How the clone fetches from the team's remote and from the work remote. */
export const FETCH = [
  "fetch",
  "--progress",
  // Git reports the bytes that arrive only if it keeps them as a pack.
  "--keep",
  "--prune",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
];
