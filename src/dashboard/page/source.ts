import { useEffect, useState } from "preact/hooks";
import type { LeaseReport, Output, Report, Seed, Settlement, Story } from "../../project/watch/contract.js";

export const seed: Seed = JSON.parse(document.getElementById("seed")?.textContent ?? "");
export const { exported } = seed;

const TICK_MS = 1000;
const EPIC = `/api/epics/${encodeURIComponent(seed.report.epic)}`;
const token = new URLSearchParams(location.search).get("token") ?? "";

/** The last value that was read stays on show beside an error. */
interface Reading<T> {
  value?: T;
  error?: string;
}

export function epicUrl(epic: string): string {
  return `/?${new URLSearchParams({ token, epic })}`;
}

async function call(path: string, headers: Record<string, string>, init?: RequestInit): Promise<Response> {
  const response = await fetch(path, { ...init, headers: { ...headers, authorization: `Bearer ${token}` } }).catch(
    () => {
      throw new Error(
        "The dashboard's server does not answer. Run `drover dashboard`, and open the URL that it prints.",
      );
    },
  );
  if (response.status >= 400) throw new Error(await response.text());
  return response;
}

/** A page that is out of sight rests longer, and wakes when it is looked at. */
function rest(ms: number): Promise<unknown> {
  const signal = AbortSignal.timeout(document.hidden ? 10 * ms : ms);
  return new Promise((resolve) => {
    signal.addEventListener("abort", resolve);
    document.addEventListener("visibilitychange", resolve, { signal });
  });
}

/** Asks again and again. An answer that has not changed costs no transfer and no drawing. */
function usePolled<T>(path: string | false, everyMs: number): Reading<T> {
  const [reading, setReading] = useState<Reading<T>>({});
  useEffect(() => {
    let wanted = true;
    let tag: string | null = null;
    const read = async (from: string): Promise<void> => {
      const response = await call(from, tag ? { "if-none-match": tag } : {});
      if (response.status === 304) return;
      const value: T = await response.json();
      tag = response.headers.get("etag");
      if (wanted) setReading({ value });
    };
    const fail = ({ message }: Error): void => {
      tag = null;
      if (wanted) setReading(({ value }) => ({ value, error: message }));
    };
    void (async () => {
      while (wanted && path) {
        await read(path).catch(fail);
        await rest(everyMs);
      }
    })();
    return () => {
      wanted = false;
    };
  }, [path, everyMs]);
  return reading;
}

export function useReport(): Reading<Report> & { value: Report } {
  const { value = seed.report, error } = usePolled<Report>(!exported && EPIC, TICK_MS);
  return { value, error };
}

export function useStory(ticket: string | null): Reading<Story> {
  const query = ticket === null ? "" : `?${new URLSearchParams({ ticket })}`;
  const live = usePolled<Story>(!exported && `${EPIC}/story${query}`, TICK_MS);
  return exported ? { value: exported.stories.find(([id]) => id === ticket)?.[1] } : live;
}

export function useOutputs(dispatch: string, running: boolean): Reading<Output[]> {
  return usePolled(`${EPIC}/outputs/${encodeURIComponent(dispatch)}`, running ? TICK_MS : 60 * TICK_MS);
}

export function useLeases(): Reading<LeaseReport> {
  const live = usePolled<LeaseReport>(!exported && "/api/leases", 15 * TICK_MS);
  return exported ? { value: exported.leases } : live;
}

export async function send(settlement: Settlement): Promise<void> {
  const init = { method: "POST", body: JSON.stringify(settlement) };
  await call(`${EPIC}/settlements`, { "content-type": "application/json" }, init);
}
