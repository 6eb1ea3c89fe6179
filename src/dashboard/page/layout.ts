import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Phase, TicketRow } from "../../project/watch/contract.js";

export const NODE = { width: 176, height: 70 };

/** Past these a drawing is too tangled to read, and the time to lay it out grows far faster than its size. */
const MAX_WHOLE = 80;
const MAX_PART = 24;
const MAX_EDGES = 160;

const URGENCY: Phase[] = ["blocked", "waiting", "delivering", "maturing", "queued", "merged", "cancelled"];

interface Drawing {
  width: number;
  height: number;
  /** The top left corners. */
  nodes: Map<string, Point>;
  edges: { from: string; to: string; path: string }[];
}

/** The tickets to draw: all of a small epic. Of a large one, those around `centre` or else around the work in hand. */
export function partOf(tickets: TicketRow[], centre: string | undefined): Set<string> {
  const edgeCount = tickets.reduce((sum, { blockedBy }) => sum + blockedBy.length, 0);
  if (!centre && tickets.length <= MAX_WHOLE && edgeCount <= MAX_EDGES) return new Set(tickets.map(({ id }) => id));

  const neighbours = new Map(tickets.map(({ id, blockedBy }) => [id, [...blockedBy]]));
  for (const { id, blockedBy } of tickets) for (const blocker of blockedBy) neighbours.get(blocker)?.push(id);
  const urgent = tickets.toSorted((a, b) => URGENCY.indexOf(a.phase) - URGENCY.indexOf(b.phase)).map(({ id }) => id);
  const part = new Set<string>();
  let edges = 0;
  for (const id of (centre ? [centre] : urgent).flatMap((id) => [id, ...(neighbours.get(id) ?? [])])) {
    if (part.has(id) || !neighbours.has(id)) continue;
    edges += neighbours.get(id)?.filter((other) => part.has(other)).length ?? 0;
    if (part.size === MAX_PART || edges > MAX_EDGES) break;
    part.add(id);
  }
  return part;
}

/** Blockers go to the left of what they block. */
export function drawingOf(tickets: Pick<TicketRow, "id" | "blockedBy">[]): Drawing {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 14,
    edgesep: 10,
    ranksep: 44,
    marginx: 16,
    marginy: 16,
  });
  // Dagre keeps its nodes in plain objects, where an id such as "constructor" would mean something else.
  const names = new Map(tickets.map(({ id }, index) => [id, `n${index}`]));
  const nameOf = (id: string): string => names.get(id) ?? "";
  const links = tickets.flatMap(({ id: to, blockedBy }) =>
    [...new Set(blockedBy)].filter((from) => names.has(from) && from !== to).map((from) => ({ from, to })),
  );
  for (const name of names.values()) graph.setNode(name, { ...NODE });
  for (const { from, to } of links) graph.setEdge(nameOf(from), nameOf(to), {});
  layout(graph);

  const corner = (id: string): Point => {
    const { x, y } = graph.node(nameOf(id));
    return { x: x - NODE.width / 2, y: y - NODE.height / 2 };
  };
  const side = (id: string, offset: number): Point => ({ x: corner(id).x + offset, y: corner(id).y + NODE.height / 2 });
  const edges = links.map(({ from, to }) => {
    // Dagre's bends lie in turn between the columns and within them. Only those within steer clear of tickets.
    const bends: Point[] = graph.edge(nameOf(from), nameOf(to)).points.slice(1, -1);
    const across = bends
      .filter((_, index) => index % 2 === 1)
      .flatMap(({ x, y }) => [
        { x: x - NODE.width / 2, y },
        { x: x + NODE.width / 2, y },
      ]);
    return { from, to, path: curveThrough([side(from, NODE.width), ...across, side(to, 0)]) };
  });
  const { width, height } = graph.graph();
  return { width, height, nodes: new Map(tickets.map(({ id }) => [id, corner(id)])), edges };
}

function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join("");
}
