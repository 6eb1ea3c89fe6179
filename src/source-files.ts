const SOURCE = new RegExp(
  `\\.(${[
    "[cm]?[jt]sx?|vue|svelte|astro|html|s?css|less|py|rb|erb|php|go|rs|java|kts?|scala|groovy|clj[cs]?|swift|mm?",
    "[ch]|[ch]pp|cc|cs|fs|dart|exs?|erl|hs|ml|lua|pl|r|jl|zig|sh|bash|ps1|sql|proto|graphql|tf",
  ].join("|")})$`,
  "i",
);

/** Whether a file's name says that it holds code. */
export function isSource(path: string): boolean {
  return SOURCE.test(path);
}
