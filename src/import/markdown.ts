/** The parts that are not empty, with a blank line between them. */
export function paragraphs(...parts: string[]): string {
  return parts.filter((part) => part.trim()).join("\n\n");
}

/** Empty if the text is. */
export function titled(heading: string, text: string): string {
  return text && `## ${heading}\n\n${text}`;
}

export function checkbox(done: boolean, text: string): string {
  return `[${done ? "x" : " "}] ${text}`;
}

/** The heading on top of a text, if there is one, and the rest. */
export function splitHeading(text: string): { heading: string; rest: string } {
  const [line = "", heading = ""] = /^#\s(.*)/.exec(text) ?? [];
  return { heading: heading.trim(), rest: text.slice(line.length).trim() };
}

/** Another tool's labels stay text: as Drover's, one such as `hotfix` would change what is done with the ticket. */
export function labelLine(labels: string[]): string {
  return labels.length > 0 ? `Labels: ${labels.join(", ")}` : "";
}
