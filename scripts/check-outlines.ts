// Checks the outlines of GitLab's and Jira's APIs in test/fixtures/schemas against the whole OpenAPI 3 descriptions.
// Its README says where to get those.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { parse } from "yaml";
import { type Outline, readOutline, type Type } from "../test/support/hosting/outline.js";

// biome-ignore lint/suspicious/noExplicitAny: a document of any shape
type Json = any;

function differences(outline: Outline, whole: Json): { found: string[]; agreed: number } {
  const found = new Set<string>();
  let agreed = 0;
  const resolved = (schema: Json): Json => {
    const inner =
      schema?.$ref
        ?.split("/")
        .slice(1)
        .reduce((at: Json, name: string) => at[name], whole) ?? schema?.allOf?.[0];
    return inner ? resolved(inner) : schema;
  };

  function compare(given: Type, described: Json, where: string): void {
    const isShape = typeof given === "string" && given in outline.shapes;
    const [type, schema] = [isShape ? outline.shapes[given] : given, resolved(described)];
    const at = isShape && given !== "paging" ? given : where;
    if (!schema) found.add(`${where} is not described`);
    else if (type === "any" || !(schema.type || schema.properties)) agreed++;
    // GitLab's description often gives a list as its item.
    else if (Array.isArray(type)) compare(type[0], schema.items ?? schema, at);
    else if (typeof type === "object") {
      for (const [name, field] of Object.entries(type))
        if (!name.endsWith("?"))
          compare(field, schema.properties?.[name] ?? (schema.additionalProperties || undefined), `${at}.${name}`);
    } else if (
      type.includes("|") ? type.split("|").every((it) => schema.enum?.includes(it) ?? true) : type === schema.type
    )
      agreed++;
    else found.add(`${at} is ${type} here, and ${schema.enum ?? schema.type} there`);
  }

  const json = (holder: Json): Json => resolved(holder)?.content?.["application/json"]?.schema;
  for (const [route, { query, body, ...replies }] of Object.entries(outline.routes)) {
    if (route.endsWith("?")) continue;
    const [method, path] = route.split(" ");
    const operation = whole.paths[outline.root + path]?.[method.toLowerCase()];
    if (!operation || operation.deprecated) {
      found.add(`${route} is ${operation ? "deprecated" : "not described"}`);
      continue;
    }
    // A list in a query is written with commas.
    const parameters = (operation.parameters ?? []).map(({ name, schema }: Json) => [name, schema.items ?? schema]);
    if (query) compare(query, { properties: Object.fromEntries(parameters) }, `${route} query`);
    if (body) compare(body, json(operation.requestBody), `${route} body`);
    for (const [status, reply] of Object.entries(replies))
      if (!status.endsWith("?"))
        compare(
          reply,
          operation.responses[status] && (json(operation.responses[status]) ?? (reply === "any" ? {} : undefined)),
          `${route} ${status}`,
        );
  }
  for (const [shape, name] of Object.entries(outline.components)) compare(shape, whole.components.schemas[name], name);
  return { found: [...found], agreed };
}

const { values } = parseArgs({ options: { gitlab: { type: "string" }, jira: { type: "string" } } });
if (Object.keys(values).length === 0)
  throw new Error("Usage: tsx scripts/check-outlines.ts [--gitlab FILE] [--jira FILE]");
for (const [service, path] of Object.entries(values)) {
  const text = readFileSync(path, "utf8");
  const whole = path.endsWith(".json") ? JSON.parse(text) : parse(text, { maxAliasCount: -1, uniqueKeys: false });
  const { found, agreed } = differences(readOutline(service as "gitlab" | "jira"), whole);
  console.log([...found, `${service}.yaml: ${agreed} types agree, and ${found.length} differ.`].join("\n"));
  if (found.length > 0) process.exitCode = 1;
}
