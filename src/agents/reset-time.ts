import { parseDuration } from "../duration.js";

const AT = /try again at (?:(\w{3} \d{1,2})(?:st|nd|rd|th), (\d{4}) )?(\d{1,2}:\d\d [AP]M)/i;
const IN = /(?:try again in|retry in|reset after) ((?:[\d.]+(?:ms|[dhms]) ?)+)\b/i;
const MINUTE_MS = 60_000;

/**
 * When an error says that a limit ends. Codex names a local time, with no date if it is today and no seconds, so that
 * gives the minute's end.
 */
export function resetTimeIn(message: string, nowMs: number): number | undefined {
  const [, day, year, time] = AT.exec(message) ?? [];
  if (time) return Date.parse(`${day ? `${day} ${year}` : new Date(nowMs).toDateString()} ${time}`) + MINUTE_MS;
  const waitMs = parseDuration(IN.exec(message)?.[1] ?? "");
  return waitMs === undefined ? undefined : nowMs + waitMs;
}
