/** How the clone fetches a journal. Most such fetches bring a few small commits, and a pack for each would slow git down. */
export const FETCH_JOURNAL = [
  "fetch",
  "--progress",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
];

/** How it fetches anything else. Git reports the bytes that arrive only if it keeps them as a pack. */
export const FETCH = [...FETCH_JOURNAL, "--keep", "--prune"];
