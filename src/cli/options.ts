import { InvalidArgumentError } from "commander";
import { parseDuration } from "../duration.js";

export function durationMs(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("Write a duration with its unit, such as 90s, 45m or 2h.");
  return ms;
}

export function timeoutMs(text: string): number {
  const ms = durationMs(text);
  if (ms < 1 || ms > 3_600_000) throw new InvalidArgumentError("Write a duration from 1ms to 1h.");
  return ms;
}

export function wholeNumber(min: number, max = 1_000_000): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${min} to ${max}.`);
  };
}

/** A number, or the word `none` for no limit. Commander would turn a null into an empty string. */
export function limit(min: number): (text: string) => number | "none" {
  return (text) => (text === "none" ? text : wholeNumber(min)(text));
}

export function orNull<T>(value: T | "none"): T | null {
  return value === "none" ? null : value;
}

/** For an option that may be given many times. */
export function each(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function pair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const split = text.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("Write it as name=value.");
  return { ...earlier, [text.slice(0, split)]: text.slice(split + 1) };
}
