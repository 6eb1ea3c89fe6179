import { readFileSync } from "node:fs";
import { parse } from "yaml";

/** A type's name, a shape's name, choices between bars, a list of one type, or fields. */
export type Type = string | Type[] | { [field: string]: Type };

export interface Outline {
  root: string;
  components: Record<string, string>;
  shapes: Record<string, Type>;
  /** By method and path: the `query`, the `body`, and the reply under its status. */
  routes: Record<string, Record<string, Type>>;
}

export function readOutline(service: "gitlab" | "jira"): Outline {
  return parse(readFileSync(new URL(`../../fixtures/schemas/${service}.yaml`, import.meta.url), "utf8"), {
    merge: true,
  });
}

export function unmarked(name: string) {
  return name.replace(/\?$/, "");
}

/** Throws if a value has anything that the type lacks. Any field may be missing or null. */
export function checkValue({ shapes }: Outline, type: Type | undefined, value: unknown, where: string) {
  const check = (given: Type | undefined, value: unknown, where: string): void => {
    const type = typeof given === "string" ? (shapes[given] ?? given) : given;
    if (value === null || value === undefined || type === "any") return;
    if (Array.isArray(type) && Array.isArray(value)) for (const item of value) check(type[0], item, where);
    else if (typeof type === "object" && !Array.isArray(type) && typeof value === "object" && !Array.isArray(value))
      for (const [name, field] of Object.entries(value)) check(fieldOf(type, name), field, `${where}.${name}`);
    else if (!isScalar(type, value)) throw new Error(`${where} is not in the API's outline: ${JSON.stringify(value)}`);
  };
  check(type, value, where);
}

export function fieldOf(fields: Record<string, Type>, name: string | number) {
  return Object.entries(fields).find(([key]) => unmarked(key) === `${name}`)?.[1];
}

function isScalar(type: Type | undefined, value: unknown) {
  if (typeof type !== "string") return false;
  if (type.includes("|")) return type.split("|").includes(`${value}`);
  return type === "integer" ? Number.isInteger(value) : typeof value === type;
}
