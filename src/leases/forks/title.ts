import { DroverError } from "../../errors.js";

const PLACEHOLDER = "<unit>";

/** How Drover's own fork workers title a pull request. The unit is `EPIC/ID`. */
export const TICKET_TITLE = "ticket(<unit>):";

/** How the unsorry project titles one. The waste report's format comes from there too. */
export const PROVE_TITLE = "prove(<unit>):";

/**
 * A reader of the unit in a title. The pattern is plain text with one `<unit>`, matched at the title's start.
 * If nothing follows `<unit>`, the unit ends at the first space.
 */
export function titleReader(pattern: string): (title: string) => string | undefined {
  const [before = "", after, ...more] = pattern.split(PLACEHOLDER);
  if (after === undefined || more.length > 0) {
    throw new DroverError(
      "usage",
      `The title pattern "${pattern}" must have ${PLACEHOLDER} exactly once.`,
      `Write the start of a title as plain text, such as '${PROVE_TITLE}'.`,
    );
  }
  return (title) => {
    const text = `${title.trim()} `;
    if (!text.startsWith(before)) return undefined;
    const end = text.indexOf(after || " ", before.length);
    return (end >= 0 && text.slice(before.length, end).trim()) || undefined;
  };
}
