/** For `describe.runIf`: on a laptop a missing tool skips with a message, and in CI it fails. */
export function needs(tool: string, found: unknown, remedy: string) {
  if (found) return true;
  if (process.env.CI) throw new Error(`${tool} is missing, and CI may not skip its tests. ${remedy}`);
  console.warn(`Skipping the tests that need ${tool}. ${remedy}`);
  return false;
}
