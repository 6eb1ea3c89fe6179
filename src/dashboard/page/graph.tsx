import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { TicketRow } from "../../project/watch/contract.js";
import { drawingOf, NODE, partOf } from "./layout.js";
import { useSteady } from "./lists.js";
import { storyLink } from "./route.js";
import { counted, stateText } from "./words.js";

const FRAME_HEIGHT = 560;

/** The blocked-by graph: of the epic, or of one ticket's blockers and dependents. */
export function Graph({ tickets, centre }: { tickets: TicketRow[]; centre?: string }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [fitted, setFitted] = useState(false);
  const [room, setRoom] = useState(Number.POSITIVE_INFINITY);
  const [part, focus] = useSteady(partOf(tickets, centre));
  const drawn = tickets.filter(({ id }) => part.has(id));
  const shape = JSON.stringify(drawn.map(({ id, blockedBy }) => ({ id, blockedBy })));
  const { width, height, nodes, edges } = useMemo(() => drawingOf(JSON.parse(shape)), [shape]);
  const partial = !centre && drawn.length < tickets.length;
  const blockers = drawn.find(({ id }) => id === centre)?.blockedBy ?? [];
  const linked = tickets.filter(
    ({ id, blockedBy }) => (centre && [id, ...blockedBy].includes(centre)) || blockers.includes(id),
  ).length;
  const done = new Set(drawn.filter(({ phase }) => phase === "merged" || phase === "cancelled").map(({ id }) => id));

  useEffect(() => {
    const box = frame.current;
    const first = box?.querySelector<HTMLElement>(
      centre ? "[aria-current=true]" : ".node:not([data-phase=merged], [data-phase=cancelled], [data-phase=queued])",
    );
    if (box && first) {
      box.scrollTo(first.offsetLeft - (box.clientWidth - NODE.width) / 2, first.offsetTop - box.clientHeight / 2);
    }
  }, [centre]);

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setRoom(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const fit = Math.min(1, room / width, FRAME_HEIGHT / height);

  return (
    <>
      <div class="panel graph" ref={frame} style={{ maxHeight: `${FRAME_HEIGHT + 2}px` }} {...focus}>
        <div style={{ width: `${width}px`, height: `${height}px`, zoom: fitted ? fit : 1 }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0L8 4L0 8z" />
            </marker>
            {edges.map(({ from, to, path }) => (
              <path key={`${from} ${to}`} class="edge" d={path} data-met={done.has(from)} marker-end="url(#arrow)" />
            ))}
          </svg>
          {drawn.map((ticket) => {
            const { id, title, phase, blockedBy } = ticket;
            const { x = 0, y = 0 } = nodes.get(id) ?? {};
            return (
              <a
                key={id}
                class="node"
                href={storyLink(id)}
                title={blockedBy.length > 0 ? `${title}\nAfter ${blockedBy.join(", ")}` : title}
                data-phase={phase}
                aria-current={id === centre}
                style={{ left: `${x}px`, top: `${y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` }}
              >
                <span>
                  <b>{id}</b> {title}
                </span>
                <small>{stateText(ticket)}</small>
              </a>
            );
          })}
        </div>
      </div>
      <p class="toolbar quiet caption">
        <span>
          {partial &&
            `Above, the ${drawn.length} nearest to the work in hand. Below, all ${counted(tickets.length, "ticket")}: open one for the graph around it.`}
          {linked > drawn.length && `${drawn.length} of ${linked} linked tickets are drawn.`}
        </span>
        {fit < 1 && (
          <button type="button" onClick={() => setFitted(!fitted)}>
            {fitted ? "Full size" : "Fit to the frame"}
          </button>
        )}
      </p>
      {partial && <Tiles tickets={tickets} />}
    </>
  );
}

/** Every ticket of an epic that is too large to draw. The keyboard has the list of tickets for this. */
function Tiles({ tickets }: { tickets: TicketRow[] }): VNode {
  return (
    <div class="tiles">
      {tickets.map((ticket) => (
        <a
          key={ticket.id}
          href={storyLink(ticket.id)}
          tabIndex={-1}
          data-phase={ticket.phase}
          title={`${ticket.id} ${ticket.title} (${stateText(ticket)})`}
        >
          {ticket.id}
        </a>
      ))}
    </div>
  );
}
