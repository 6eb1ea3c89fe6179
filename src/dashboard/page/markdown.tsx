import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { highlighted } from "./highlight.js";

/** Odd text can take the parser time that grows as its square, so longer text is shown as it is. */
const MAX_CHARACTERS = 50_000;
const MAX_INDENT = /[> \t]{200}/;

/** Markdown as elements, never as markup. HTML in it stays text, and nothing is loaded from elsewhere. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    if (text.length > MAX_CHARACTERS || MAX_INDENT.test(text)) return <p class="prose">{text}</p>;
    return <div class="markdown">{elementsOf(lexer(text, { gfm: true, breaks: true }))}</div>;
  }, [text]);
}

function elementsOf(tokens: Token[] = []): ComponentChildren {
  return tokens.map((token) => elementOf(token as MarkedToken));
}

function elementOf(token: MarkedToken): ComponentChildren {
  const inside = "tokens" in token && token.tokens && elementsOf(token.tokens);
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inside}</p>;
    // The page's own headings are its outline.
    case "heading":
      return <p class="heading">{inside}</p>;
    case "blockquote":
      return <blockquote>{inside}</blockquote>;
    case "list":
      return token.ordered ? (
        <ol start={token.start || 1}>{elementsOf(token.items)}</ol>
      ) : (
        <ul>{elementsOf(token.items)}</ul>
      );
    case "list_item":
      return <li>{inside}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <pre>{highlighted(token.text, token.lang ?? "")}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <b>{inside}</b>;
    case "em":
      return <em>{inside}</em>;
    case "del":
      return <s>{inside}</s>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "link":
    case "image":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {token.text ? inside : token.href}
        </a>
      ) : (
        token.raw
      );
    case "table":
      return <Table table={token} />;
    case "html":
      return token.block ? <p class="prose">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return inside || token.text;
  }
}

function Table({ table: { header, rows } }: { table: Tokens.Table }): VNode {
  return (
    <table>
      <thead>
        <tr>
          {header.map(({ tokens }, index) => (
            <th key={index}>{elementsOf(tokens)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {row.map(({ tokens }, column) => (
              <td key={column}>{elementsOf(tokens)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
