import { common, createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";

const MAX_CHARACTERS = 60_000;

const lowlight = createLowlight(common);

type Nodes = ReturnType<typeof lowlight.highlight>["children"];

interface Piece {
  text: string;
  kind: string | undefined;
}

function piecesOf(nodes: Nodes, kind?: string): Piece[] {
  return nodes.flatMap((node) => {
    if (node.type === "element") return piecesOf(node.children, String(node.properties.className).split(",")[0]);
    return node.type === "text" ? { text: node.value, kind } : [];
  });
}

/** Each line of the code, coloured if the language is known. A file's extension serves as the name of one. */
export function highlightedLines(code: string, language: string): ComponentChildren[] {
  if (code.length > MAX_CHARACTERS || !lowlight.registered(language)) return code.split("\n");
  const lines: ComponentChildren[][] = [[]];
  for (const { text, kind } of piecesOf(lowlight.highlight(language, code).children)) {
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      lines.at(-1)?.push(kind ? <span class={kind}>{part}</span> : part);
    }
  }
  return lines;
}

export function highlighted(code: string, language: string): ComponentChildren {
  return highlightedLines(code, language).map((line, index) => [index > 0 && "\n", line]);
}
