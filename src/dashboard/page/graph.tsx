import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { TicketRow } from "../../project/watch/contract.js";
import { useKept } from "./kept.js";
import { drawingOf, NODE } from "./layout.js";
import { storyLink } from "./route.js";
import { isFinished, stateText } from "./words.js";

const FRAME_HEIGHT = 560;
const ZOOM_STEP = 1.5;
/** A drawing that fits at this size or more is shown whole at first. */
const READABLE = 0.7;
const DRAG_PX = 4;

/** The epic's blocked-by graph. Drag or scroll to move it, and zoom with the buttons or Ctrl and the wheel. */
export function Graph({ tickets }: { tickets: TicketRow[] }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(Number.POSITIVE_INFINITY);
  const [chosen, choose] = useKept("zoom", 0);
  const shape = JSON.stringify(tickets.map(({ id, blockedBy }) => ({ id, blockedBy })));
  const { width, height, nodes, edges } = useMemo(() => drawingOf(JSON.parse(shape)), [shape]);
  const done = new Set(tickets.filter(isFinished).map(({ id }) => id));
  const fit = Math.min(1, room / width, FRAME_HEIGHT / height);
  const zoom = Math.max(fit, chosen || (fit >= READABLE ? fit : 1));

  // The point of the drawing that is in the middle of the frame, and stays there through a zoom.
  const first = nodes.get(tickets.find(({ phase, id }) => !done.has(id) && phase !== "queued")?.id ?? "");
  const middle = useRef(first && { x: first.x + NODE.width / 2, y: first.y + NODE.height / 2 });
  useLayoutEffect(() => {
    const [box, at] = [frame.current, middle.current];
    if (box && at) box.scrollTo(at.x * zoom - box.clientWidth / 2, at.y * zoom - box.clientHeight / 2);
  }, [zoom]);
  function zoomTo(wanted: number): void {
    const box = frame.current;
    if (!box) return;
    middle.current = {
      x: (box.scrollLeft + box.clientWidth / 2) / zoom,
      y: (box.scrollTop + box.clientHeight / 2) / zoom,
    };
    choose(Math.min(1, Math.max(fit, wanted)));
  }
  function wheel(event: WheelEvent): void {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomTo(zoom * Math.exp(-event.deltaY / 300));
  }

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setRoom(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  return (
    <>
      <div
        class="panel graph"
        ref={frame}
        style={{ maxHeight: `${FRAME_HEIGHT + 2}px` }}
        onWheel={wheel}
        onPointerMove={drag}
      >
        <div style={{ width: `${width}px`, height: `${height}px`, zoom }} data-far={zoom < 0.4}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0L8 4L0 8z" />
            </marker>
            {edges.map(({ from, to, path }) => (
              <path key={`${from} ${to}`} class="edge" d={path} data-met={done.has(from)} marker-end="url(#arrow)" />
            ))}
          </svg>
          {tickets.map((ticket) => {
            const { id, title, phase, blockedBy } = ticket;
            const { x = 0, y = 0 } = nodes.get(id) ?? {};
            return (
              <a
                key={id}
                class="node"
                href={storyLink(id)}
                draggable={false}
                title={blockedBy.length > 0 ? `${title}\nAfter ${blockedBy.join(", ")}` : title}
                data-phase={phase}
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
      {fit < 1 && (
        <p class="toolbar zoom">
          <span class="quiet caption">Drag to move it.</span>
          <button type="button" onClick={() => zoomTo(zoom / ZOOM_STEP)}>
            Zoom out
          </button>
          <button type="button" onClick={() => zoomTo(zoom * ZOOM_STEP)}>
            Zoom in
          </button>
          <button type="button" onClick={() => zoomTo(zoom > fit ? fit : 1)}>
            {zoom > fit ? "Fit to the frame" : "Full size"}
          </button>
        </p>
      )}
    </>
  );
}

/** A finger scrolls the frame by itself. Once the frame has the pointer, letting go follows no link. */
function drag({ currentTarget, pointerType, pointerId, buttons, movementX, movementY }: PointerEvent): void {
  const box = currentTarget as HTMLElement;
  if (pointerType !== "mouse" || buttons !== 1) return;
  if (Math.hypot(movementX, movementY) >= DRAG_PX) box.setPointerCapture(pointerId);
  if (box.hasPointerCapture(pointerId)) box.scrollBy(-movementX, -movementY);
}
