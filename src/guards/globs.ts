import picomatch from "picomatch";

/** A path as git spells it, from one as people do: `./docs`, `/docs` or `docs/`. */
export function bare(path: string): string {
  return path.replace(/^(\.?\/)+|\/+$|^\.$/g, "");
}

export function isWithin(folder: string, path: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

/** A folder covers all that is in it, `!` makes an exception, and `app/[id].ts` also means the file of that name. */
export function coveredBy(globs: readonly string[], { anyCase = false } = {}): (path: string) => boolean {
  const fold = (text: string): string => (anyCase ? text.toLowerCase() : text);
  const anyOf = (given: string[]): ((path: string) => boolean) => {
    const names = given.map((glob) => fold(bare(glob)));
    const patterns = given.flatMap((glob) => {
      const name = fold(bare(glob));
      return picomatch.scan(name).isGlob ? [glob.endsWith("/") ? `${name}/**` : name] : [];
    });
    const matches = picomatch(patterns, { dot: true });
    // A wildcard does not match a line break, which a file's name may hold.
    return (path) => names.some((name) => isWithin(name, path)) || matches(path.replace(/[\n\r\u2028\u2029]/g, " "));
  };
  const covers = anyOf(globs.filter((glob) => !glob.startsWith("!")));
  const excepts = anyOf(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return (path) => covers(fold(path)) && !excepts(fold(path));
}
