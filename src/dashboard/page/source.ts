import { useEffect, useState } from "preact/hooks";
import type {
  LeaseReport,
  Output,
  Report,
  Seed,
  Settlement,
  StepRow,
  Story,
  Work,
} from "../../project/watch/contract.js";

export const seed: Seed = JSON.parse(document.getElementById("seed")?.textContent ?? "");
export const { exported } = seed;

const TICK_MS = 1000;
/** With the server's rest between two readings of the remote, a hang shows within 15 seconds. */
const READ_PATIENCE_MS = 8000;
const WRITE_PATIENCE_MS = 120_000;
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
  const response = await fetch(path, {
    ...init,
    headers: { ...headers, authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(init ? WRITE_PATIENCE_MS : READ_PATIENCE_MS),
  }).catch(({ name }: Error) => {
    throw new Error(
      name === "TimeoutError"
        ? "The dashboard's server, or the git remote, has stopped answering."
        : "The dashboard's server does not answer. Run `drover dashboard`, and open the URL that it prints.",
    );
  });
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
    const read = async (from: string): Promise<number> => {
      const response = await call(from, tag ? { "if-none-match": tag } : {});
      if (response.status === 304) return everyMs;
      const value: T = await response.json();
      tag = response.headers.get("etag");
      if (wanted) setReading({ value });
      return everyMs;
    };
    const fail = ({ message }: Error): number => {
      tag = null;
      if (wanted) setReading(({ value }) => ({ value, error: message }));
      return TICK_MS;
    };
    void (async () => {
      while (wanted && path) await rest(await read(path).catch(fail));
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

function about(ticket: string | null): string {
  return ticket === null ? "" : `?${new URLSearchParams({ ticket })}`;
}

export function useStory(ticket: string | null): Reading<Story> {
  const live = usePolled<Story>(!exported && `${EPIC}/story${about(ticket)}`, TICK_MS);
  return exported ? { value: exported.stories.find(([id]) => id === ticket)?.[1] } : live;
}

export function useWork(ticket: string): Reading<Work> {
  return usePolled(`${EPIC}/work${about(ticket)}`, 2 * TICK_MS);
}

export function useSteps(): Reading<StepRow[]> {
  const live = usePolled<StepRow[]>(!exported && `${EPIC}/steps`, 2 * TICK_MS);
  if (!exported) return live;
  return { value: exported.stories.flatMap(([, { timeline }]) => timeline.filter((item) => "step" in item)) };
}

export function useOutputs(dispatch: string, running: boolean): Reading<Output[]> {
  return usePolled(`${EPIC}/outputs/${encodeURIComponent(dispatch)}`, running ? TICK_MS : 60 * TICK_MS);
}

export function useLeases(): Reading<LeaseReport> {
  const live = usePolled<LeaseReport>(!exported && "/api/leases", 15 * TICK_MS);
  return exported ? { value: exported.leases } : live;
}

/** The time, anew each second. In an export, it stands still. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return exported ? Date.parse(exported.at) : now;
}

export async function send(settlement: Settlement): Promise<void> {
  const init = { method: "POST", body: JSON.stringify(settlement) };
  await call(`${EPIC}/settlements`, { "content-type": "application/json" }, init);
}

export async function saveMemo(name: string, text: string): Promise<void> {
  await call(`${EPIC}/memos/${name}`, {}, { method: "PUT", body: text });
}
