import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { TicketRow } from "../../project/watch/contract.js";

export const NODE = { width: 176, height: 70 };

const GAP = { across: 44, down: 14, margin: 16 };
/** Past these, the time that dagre takes grows far faster than the graph. */
const MOST_FOR_DAGRE = { tickets: 80, links: 160 };

type Shape = Pick<TicketRow, "id" | "blockedBy">[];

interface Link {
  from: string;
  to: string;
}

interface Drawing {
  width: number;
  height: number;
  /** The top left corners. */
  nodes: Map<string, Point>;
  edges: { from: string; to: string; path: string }[];
}

/** Blockers go to the left of what they block. */
export function drawingOf(tickets: Shape): Drawing {
  const ids = new Set(tickets.map(({ id }) => id));
  const links = tickets.flatMap(({ id: to, blockedBy }) =>
    [...new Set(blockedBy)].filter((from) => ids.has(from) && from !== to).map((from) => ({ from, to })),
  );
  const isSmall = tickets.length <= MOST_FOR_DAGRE.tickets && links.length <= MOST_FOR_DAGRE.links;
  return isSmall ? withDagre(tickets, links) : inColumns(tickets, links);
}

/** Each ticket comes after its last blocker, and near its blockers' height. An arrow may pass behind other tickets. */
function inColumns(tickets: Shape, links: Link[]): Drawing {
  const tallest = Math.ceil(Math.sqrt(tickets.length * 1.2));
  const ids = new Set(tickets.map(({ id }) => id));
  const nodes = new Map<string, Point>();
  const heightOf = ({ blockedBy }: Shape[number]): number =>
    blockedBy.reduce((sum, id) => sum + (nodes.get(id)?.y ?? 0), 0) / (blockedBy.length || 1);
  const size = { width: GAP.margin, height: 0 };
  for (let left = tickets; left.length > 0; left = left.filter(({ id }) => !nodes.has(id))) {
    const free = left.filter(({ blockedBy }) => blockedBy.every((id) => nodes.has(id) || !ids.has(id)));
    // On a cycle none is free, and any one may go first.
    const column = (free.length > 0 ? free.slice(0, tallest) : left.slice(0, 1)).sort(
      (a, b) => heightOf(a) - heightOf(b),
    );
    for (const [row, { id }] of column.entries())
      nodes.set(id, { x: size.width, y: GAP.margin + row * (NODE.height + GAP.down) });
    size.width += NODE.width + GAP.across;
    size.height = Math.max(size.height, 2 * GAP.margin + column.length * (NODE.height + GAP.down) - GAP.down);
  }
  const edges = links.map(({ from, to }) => ({
    from,
    to,
    path: curveThrough([sideOf(nodes.get(from), NODE.width), sideOf(nodes.get(to), 0)]),
  }));
  return { width: size.width - GAP.across + GAP.margin, height: size.height, nodes, edges };
}

function sideOf(corner: Point | undefined, offset: number): Point {
  return { x: (corner?.x ?? 0) + offset, y: (corner?.y ?? 0) + NODE.height / 2 };
}

function withDagre(tickets: Shape, links: Link[]): Drawing {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: GAP.down,
    edgesep: 10,
    ranksep: GAP.across,
    marginx: GAP.margin,
    marginy: GAP.margin,
  });
  // Dagre keeps its nodes in plain objects, where an id such as "constructor" would mean something else.
  const names = new Map(tickets.map(({ id }, index) => [id, `n${index}`]));
  const nameOf = (id: string): string => names.get(id) ?? "";
  for (const name of names.values()) graph.setNode(name, { ...NODE });
  for (const { from, to } of links) graph.setEdge(nameOf(from), nameOf(to), {});
  layout(graph);

  const corner = (id: string): Point => {
    const { x, y } = graph.node(nameOf(id));
    return { x: x - NODE.width / 2, y: y - NODE.height / 2 };
  };
  const edges = links.map(({ from, to }) => {
    // Dagre's bends lie in turn between the columns and within them. Only those within steer clear of tickets.
    const bends: Point[] = graph.edge(nameOf(from), nameOf(to)).points.slice(1, -1);
    const across = bends
      .filter((_, index) => index % 2 === 1)
      .flatMap(({ x, y }) => [
        { x: x - NODE.width / 2, y },
        { x: x + NODE.width / 2, y },
      ]);
    return { from, to, path: curveThrough([sideOf(corner(from), NODE.width), ...across, sideOf(corner(to), 0)]) };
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
