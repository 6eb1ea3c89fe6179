import { inertBody } from "../inert.js";

/** Around Drover's part of a pull request's description. A forge does not show them. */
const [BEGIN, END] = ["<!-- drover:1 -->", "<!-- /drover -->"];

export function ownPart(body: string): string {
  return [BEGIN, inertBody(body), END].join("\n\n");
}

/** What people wrote around Drover's part stays, and so does a description from which they took it out. */
export function withOwnPart(description: string, part: string): string {
  const [begin, end] = [description.indexOf(BEGIN), description.lastIndexOf(END)];
  return begin < 0 || end < begin
    ? description
    : description.slice(0, begin) + part + description.slice(end + END.length);
}
