import { useEffect, useLayoutEffect, useState } from "preact/hooks";

export const VIEWS = {
  overview: "Overview",
  tickets: "Tickets",
  lanes: "Timeline",
  register: "Verdicts",
  cost: "Cost",
  leases: "Leases",
};

/** `story` is the page of a ticket or, for null, of the epic's own steps. */
export type Route = { view: keyof typeof VIEWS; decision?: string } | { view: "story"; ticket: string | null };

export function storyLink(ticket: string | null): string {
  return `#${new URLSearchParams({ story: ticket ?? "" })}`;
}

export function decisionLink(decision: string): string {
  return `#${new URLSearchParams({ decision })}`;
}

function routeOf(hash: string): Route {
  const query = new URLSearchParams(hash);
  const [ticket, decision] = [query.get("story"), query.get("decision")];
  if (ticket !== null) return { view: "story", ticket: ticket || null };
  if (decision) return { view: "register", decision };
  return { view: Object.hasOwn(VIEWS, hash) ? (hash as keyof typeof VIEWS) : "overview" };
}

/** The name under which the scroll of this entry in the tab's history is kept. */
function visit(): string {
  if (typeof history.state !== "string") history.replaceState(`drover scroll ${Math.random()}`, "");
  return history.state;
}

/** A view fills in as its parts arrive, so this goes on trying until it is there, or the person takes over. */
function followScroll(name: string): () => void {
  const left = new AbortController();
  const { signal } = left;
  let wanted: number | undefined = Number(sessionStorage.getItem(name) ?? 0);
  const restore = (): void => {
    if (wanted === undefined) return;
    scrollTo(0, wanted);
    if (Math.abs(scrollY - wanted) < 1) wanted = undefined;
  };
  const growth = new ResizeObserver(restore);
  growth.observe(document.body);
  restore();
  const keep = (): void => {
    if (wanted === undefined && history.state === name) sessionStorage.setItem(name, String(scrollY));
  };
  const giveWay = (): void => {
    wanted = undefined;
    keep();
  };
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, giveWay, { signal, passive: true });
  for (const type of ["scroll", "pagehide"]) addEventListener(type, keep, { signal });
  return () => {
    left.abort();
    growth.disconnect();
  };
}

export function useRoute(): Route {
  const [place, setPlace] = useState(() => ({ hash: location.hash, visit: visit() }));
  useEffect(() => {
    history.scrollRestoration = "manual";
    const follow = (): void => {
      setPlace({ hash: location.hash, visit: visit() });
      // The link that was followed is about to go, unless it is a tab.
      if (!document.activeElement?.closest("nav")) document.querySelector("main")?.focus({ preventScroll: true });
    };
    addEventListener("hashchange", follow);
    if (location.hash !== place.hash) follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  useLayoutEffect(() => followScroll(place.visit), [place.visit]);
  return routeOf(place.hash.slice(1));
}
