import { z } from "zod";
import { markdown, user } from "../../hosting/gitlab-client.js";
import type { Stage } from "../hosted/contract.js";

/** GitLab's free plan has no epics, so a ticket names its epic in a label, such as `epic::12`. */
export const EPIC_LABEL = /^epic::([1-9]\d{0,8})$/;
/** GitLab closes an issue in only one way, so a label says that it was not done. Drover sets the first. */
export const CANCELLED_LABELS = ["cancelled", "canceled", "wontfix", "duplicate"];

/** Not in a quote, which is how Drover shows an agent's text. */
const BLOCKED_BY = /^[ *_+-]{0,10}blocked by\b(.*)$/gim;
const REFERENCE = /^[\s:*_,&]*(?:and )?([\w./:-]{0,300}?)(?:#|\/-\/(?:issues|work_items)\/)([1-9]\d{0,8})\b\+?/;

/** As many as GitLab allows links. Each outside the epic costs a request, and anyone may write an issue. */
const MOST_BLOCKERS = 100;

export const issue = z.object({
  id: z.number(),
  iid: z.number(),
  project_id: z.number(),
  title: z.string(),
  description: markdown,
  state: z.string(),
  labels: z.array(z.string()),
  author: user,
  web_url: z.string(),
  updated_at: z.string(),
  user_notes_count: z.number(),
  moved_to_id: z.number().nullish(),
  _links: z.object({ closed_as_duplicate_of: z.string().nullish() }).optional(),
  references: z.object({ full: z.string() }),
});
export type GitLabIssue = z.infer<typeof issue>;

export const linked = issue.pick({ iid: true, references: true }).extend({ link_type: z.string() });

export const labelEvent = z.object({
  id: z.number(),
  user: user.nullable(),
  action: z.string(),
  label: z.object({ name: z.string() }).nullable(),
});

/** An issue anywhere on the server. An empty `project` is the epic's own. */
export interface Reference {
  project: string;
  iid: number;
}

export function epicLabel(epic: string | number): string {
  return `epic::${epic}`;
}

export function projectOf({ references }: Pick<GitLabIssue, "references">): string {
  return references.full.replace(/#\d+$/, "");
}

export function stageOf({ state, labels, moved_to_id, _links }: GitLabIssue): Stage {
  if (state !== "closed") return "waiting";
  const isDropped = labels.some((label) => CANCELLED_LABELS.includes(label.toLowerCase()));
  return isDropped || moved_to_id || _links?.closed_as_duplicate_of ? "cancelled" : "done";
}

/** The issues that lines such as "Blocked by #3 and group/other#4" name. The list ends at the first other word. */
export function namedBlockers(text: string, site: string, home: string): Reference[] {
  const found: Reference[] = [];
  for (let [, rest = ""] of text.matchAll(BLOCKED_BY)) {
    for (let match = REFERENCE.exec(rest); match && found.length < MOST_BLOCKERS; match = REFERENCE.exec(rest)) {
      const [whole, written = "", iid] = match;
      const project = written.startsWith(`${site}/`) ? written.slice(site.length + 1) : written;
      if (project.includes(":") || /^\.+$/.test(project)) break;
      const isSibling = project !== "" && !project.includes("/");
      found.push({ project: isSibling ? home.replace(/[^/]+$/, project) : project, iid: Number(iid) });
      rest = rest.slice(whole.length);
    }
  }
  return found;
}
