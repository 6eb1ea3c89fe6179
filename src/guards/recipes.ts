interface Block {
  head: string;
  body: string[];
}

interface Recipes {
  /** The lines that decide what the targets do. Another target, or a variable that they do not use, is not among them. */
  lines: string[];
  commands: string[];
  includes: string[];
}

const VARIABLE = /^(?:override\s+|define\s+(?=\S+$))?([\w.-]+)\s*(?:[:?+!]*=\s*(.*)|$)/;
const RULE = /^@?([^:=]+?(?:=[^:]*)?)\s*::?(?!=)([^;]*)(?:;(.*))?$/;
const DIRECTIVE = /^(export|unexport|set|alias|import|mod|[s-]?include|ifn?eq|ifn?def|else|endif|endef)\b(?![\w-]*:)/;
const ALWAYS_USED = /^(SHELL|PATH|MAKEFLAGS|\.[A-Z_]+)$/;

/** What a Makefile or a justfile does for these targets, or with none, for its first. */
export function recipesFor(text: string, targets: readonly string[]): Recipes {
  const blocks = blocksIn(text);
  const variableOf = ({ head }: Block): RegExpExecArray | null => (DIRECTIVE.test(head) ? null : VARIABLE.exec(head));
  const values = new Map(blocks.map((block) => [variableOf(block)?.[1], variableOf(block)?.[2]]));
  const expanded = (line: string): string =>
    line.replace(/\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}/g, (_, make, just) =>
      make === "MAKE" ? "make" : (values.get(make ?? just) ?? "$UNKNOWN"),
    );
  const rules = blocks.flatMap((block) => {
    const [, names, needs = "", inline] =
      (!variableOf(block) && !DIRECTIVE.test(block.head) && RULE.exec(block.head)) || [];
    const words = (line: string): string[] => expanded(line).match(/[^\s()|&]+/g) ?? [];
    return names ? [{ block, names: words(names), needs: words(needs), inline }] : [];
  });

  const first = values.get(".DEFAULT_GOAL") ?? rules.find(({ names }) => !/^\.|%/.test(names[0] ?? ""))?.names[0];
  const wanted = new Set(targets.length > 0 ? targets : [first]);
  for (const special of [".IGNORE", ".ONESHELL", ".DEFAULT", "%"]) wanted.add(special);
  const used = new Set(blocks.filter(({ head }) => DIRECTIVE.test(head)));
  const commands: string[] = [];
  for (const target of wanted) {
    for (const { block, names, needs, inline } of rules) {
      if (used.has(block) || !names.some((name) => builds(name, target ?? ""))) continue;
      used.add(block);
      for (const need of needs) wanted.add(need);
      commands.push(...[inline ?? "", ...block.body].map((line) => expanded(line.replace(/^\s*[@+-]*/, ""))));
    }
  }
  for (let size = -1; size !== used.size; ) {
    size = used.size;
    const words = new Set([...used].flatMap(({ head, body }) => [head, ...body].join(" ").match(/[\w.-]+/g) ?? []));
    for (const block of blocks) {
      const name = variableOf(block)?.[1];
      if (name && (words.has(name) || ALWAYS_USED.test(name))) used.add(block);
    }
  }
  return {
    lines: blocks.filter((block) => used.has(block)).flatMap(({ head, body }) => [head, ...body]),
    commands,
    includes: blocks.flatMap(
      ({ head }) => /^(?:[s-]?include|import\??)\s+(.*)/.exec(expanded(head))?.[1]?.match(/[^\s"']+/g) ?? [],
    ),
  };
}

function builds(name: string, target: string): boolean {
  const [start = "", end] = name.split("%");
  return end === undefined ? name === target : target.startsWith(start) && target.endsWith(end);
}

/** Each line at the margin, with the indented lines under it. A condition inside a recipe is part of the recipe. */
function blocksIn(text: string): Block[] {
  const blocks: Block[] = [];
  for (const line of text.replace(/^\uFEFF|\\\r?\n\s*/g, " ").split(/\r?\n/)) {
    if (/^\s*(#|$)/.test(line)) continue;
    const last = blocks.at(-1);
    const isInRecipe = /^(ifn?eq|ifn?def|else|endif)\b/.test(line) && RULE.test(last?.head ?? "");
    if (last && (/^\s/.test(line) || isInRecipe)) last.body.push(line.trim());
    else blocks.push({ head: line.replace(/\s+#.*/, "").trim(), body: [] });
  }
  return blocks;
}
