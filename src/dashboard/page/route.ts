import { useEffect, useState } from "preact/hooks";

export const VIEWS = { overview: "Overview", tickets: "Tickets", register: "Verdicts", cost: "Cost", leases: "Leases" };

/** `story` is the page of a ticket or, for null, of the epic's own steps. */
export type Route = { view: keyof typeof VIEWS } | { view: "story"; ticket: string | null };

export function storyLink(ticket: string | null): string {
  return `#${new URLSearchParams({ story: ticket ?? "" })}`;
}

function routeOf(hash: string): Route {
  const ticket = new URLSearchParams(hash).get("story");
  if (ticket !== null) return { view: "story", ticket: ticket || null };
  return { view: Object.hasOwn(VIEWS, hash) ? (hash as keyof typeof VIEWS) : "overview" };
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => {
      setHash(location.hash);
      // The link that was followed is about to go, unless it is a tab.
      if (!document.activeElement?.closest("nav")) document.querySelector("main")?.focus();
      scrollTo(0, 0);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return routeOf(hash.slice(1));
}
