import { z } from "zod";
import { schemaFile } from "./stand-in.js";

export interface Node {
  type: string;
  text?: string;
  attrs?: Record<string, unknown>;
  marks?: { type: string }[];
  content?: Node[];
}

const published = z.fromJSONSchema(JSON.parse(schemaFile("jira-document.json")), { defaultTarget: "draft-4" });

/** Throws unless Atlassian's schema allows the document. */
export function checkDocument(document: unknown) {
  published.parse(document);
}

export function nodesIn(nodes: Node[] = []): Node[] {
  return nodes.flatMap((node) => [node, ...nodesIn(node.content)]);
}

/** What Jira's editor makes of a person's typing. It shares no code with Drover's own conversion. */
export function typedIn(text: string): Node[] {
  return text
    .split(/\n{2,}/)
    .filter(Boolean)
    .map((block) => {
      const [, hashes, rest] = /^(?:(#+) )?(.*)$/s.exec(block) ?? [];
      const content = rest
        .split(/(`.+?`|\*\*.+?\*\*|\n)/)
        .filter(Boolean)
        .map((span): Node => {
          if (span === "\n") return { type: "hardBreak" };
          const [, sign, text = span] = /^(`|\*\*)(.+)\1$/.exec(span) ?? [];
          return { type: "text", text, ...(sign && { marks: [{ type: sign === "`" ? "code" : "strong" }] }) };
        });
      return hashes ? { type: "heading", attrs: { level: hashes.length }, content } : { type: "paragraph", content };
    });
}

/** What a person reads, with each heading's signs. */
export function shownOf(blocks: Node[]) {
  const textOf = (block: Node) =>
    nodesIn([block])
      .map(({ type, text }) => (type === "hardBreak" ? "\n" : (text ?? "")))
      .join("");
  return blocks
    .map((block) => (block.type === "heading" ? `${"#".repeat(Number(block.attrs?.level))} ` : "") + textOf(block))
    .join("\n\n");
}
