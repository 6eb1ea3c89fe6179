const TOKEN = /(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\$\{[^}]*\}|[^\s;&|()<>`"'\\])+|\d*[<>]+&?|[;&|()`\n]/gs;
/** The ways in which a script names its own folder. */
const OWN_FOLDER = /\$\(dirname\s+(?:--\s+)?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|\$\{(?:0|BASH_SOURCE)%\/\*\}/g;

/**
 * The simple commands of a shell text, as words, with "(" and ")" as commands of their own. It is a reading good enough
 * to find what a script runs: it expands nothing but the script's own folder.
 */
export function commandsIn(script: string, ownFolder = "."): string[][] {
  const text = script
    .replace(/\\\r?\n/g, " ")
    .replace(/^\s*#.*| #[^"'\n]*$/gm, "")
    .replace(OWN_FOLDER, () => ownFolder);
  const commands: string[][] = [[]];
  let isRedirected = false;
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === "(" || token === ")") commands.push([token], []);
    else if (/^[;&|`\n]$/.test(token)) commands.push([]);
    else if (/^\d*[<>]/.test(token)) isRedirected = token !== "<";
    else if (isRedirected) isRedirected = false;
    else commands.at(-1)?.push(token.replace(/"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/gs, "$1$2$3"));
  }
  return commands.filter((words) => words.length > 0);
}

/** The value of an option that is written `--name value` or `--name=value`, for each time that it is given. */
export function valuesOf(words: readonly string[], names: readonly string[]): string[] {
  return words.flatMap((word, index) => {
    const [name = "", ...value] = word.split("=");
    return names.includes(name) ? [value.length > 0 ? value.join("=") : (words[index + 1] ?? "")] : [];
  });
}

/** The words that are neither options nor the values of the options in `valued`. */
export function operandsOf(words: readonly string[], valued: readonly string[] = []): string[] {
  return words.filter((word, index) => !word.startsWith("-") && !valued.includes(words[index - 1] ?? ""));
}
