import { z } from "zod";

/** A GraphQL document, with the shape of its answer. */
export interface Operation<T> {
  document: string;
  reply: z.ZodType<T>;
}

export type Variables = Record<string, unknown>;

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";

export function operation<T>(document: string, reply: z.ZodType<T>): Operation<T> {
  return { document, reply };
}

/** GitHub puts null in place of a node that the token may not see. */
export function pageOf<T>(node: z.ZodType<T>): z.ZodType<Page<T>> {
  return z.object({
    nodes: z.array(node.nullable()).transform((nodes) => nodes.filter((each) => each !== null)),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  });
}

/** Reads a list to its end, from its first page if that came inside another answer. */
export async function drain<T>(next: (after: string | null) => Promise<Page<T>>, first?: Page<T>): Promise<T[]> {
  let page = first ?? (await next(null));
  const nodes = [...page.nodes];
  while (page.pageInfo.hasNextPage) {
    page = await next(page.pageInfo.endCursor);
    nodes.push(...page.nodes);
  }
  return nodes;
}
