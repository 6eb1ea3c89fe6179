// Checks each of Drover's operations against the services' published schemas, and writes the part of each schema
// that they use to test/fixtures/schemas, where the stand-ins load it. Its README says where to get the files.
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import {
  buildSchema,
  type DefinitionNode,
  getNamedType,
  isRequiredArgument,
  isRequiredInputField,
  Kind,
  parse,
  print,
  TypeInfo,
  validate,
  visit,
  visitWithTypeInfo,
} from "graphql";
import * as forge from "../src/forges/github/operations.js";
import * as issues from "../src/trackers/github/operations.js";
import * as linear from "../src/trackers/linear/operations.js";

type Json = { [key: string]: Json };

const REST_ROUTES = [
  "get /repos/{owner}/{repo}/pulls/{pull_number}/files",
  "get /repos/{owner}/{repo}/collaborators/{username}/permission",
  "get /repos/{owner}/{repo}/actions/jobs/{job_id}/logs",
  "post /repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs",
  "post /repos/{owner}/{repo}/check-runs/{check_run_id}/rerequest",
];

/** The types (`Issue`), fields (`Issue.labels`) and arguments (`Issue.labels.first`) that the documents use. */
function usedBy(source: string, documents: string[], roots: string[]): Set<string> {
  const schema = buildSchema(source, { assumeValid: true });
  const info = new TypeInfo(schema);
  const used = new Set(roots);
  const useInput = (): void => {
    const type = getNamedType(info.getInputType());
    if (!type) return;
    used.add(type.name);
    if (!("getFields" in type)) return;
    for (const field of Object.values(type.getFields()).filter(isRequiredInputField)) {
      used.add(`${type.name}.${field.name}`).add(getNamedType(field.type).name);
    }
  };
  for (const document of documents.map((text) => parse(text))) {
    const [error] = validate(schema, document);
    if (error) throw new Error(`${error.message}\n${print(document)}`);
    const visitor = visitWithTypeInfo(info, {
      Field(node) {
        const field = info.getFieldDef();
        if (!field || node.name.value === "__typename") return;
        const name = `${info.getParentType()}.${field.name}`;
        if (field.deprecationReason) throw new Error(`${name} is deprecated: ${field.deprecationReason}`);
        used.add(`${info.getParentType()}`).add(name).add(getNamedType(field.type).name);
        for (const argument of field.args) {
          if (!isRequiredArgument(argument) && !node.arguments?.some((given) => given.name.value === argument.name))
            continue;
          used.add(`${name}.${argument.name}`).add(getNamedType(argument.type).name);
        }
      },
      Argument: useInput,
      ObjectField(node) {
        used.add(`${getNamedType(info.getParentInputType())}.${node.name.value}`);
        useInput();
      },
    });
    visit(document, visitor);
  }
  return used;
}

function sliceGraphql(path: string, modules: object[], roots: string[] = []): string {
  const source = readFileSync(path, "utf8");
  const documents = modules.flatMap((module) =>
    Object.values(module).map((each) => (typeof each === "function" ? each([1]) : each).document),
  );
  const used = usedBy(source, documents, roots);
  const bare = visit(parse(source), {
    enter: (node) =>
      "description" in node || "directives" in node ? { ...node, description: undefined, directives: [] } : undefined,
  });
  const definitions = bare.definitions.flatMap((type): DefinitionNode[] => {
    if (!("name" in type) || !type.name || !used.has(type.name.value)) return [];
    const owner = type.name.value;
    if (type.kind === Kind.UNION_TYPE_DEFINITION) {
      return [{ ...type, types: type.types?.filter((member) => used.has(member.name.value)) }];
    }
    if (!("fields" in type)) return [type];
    const interfaces = "interfaces" in type ? type.interfaces?.filter((each) => used.has(each.name.value)) : undefined;
    const owners = [owner, ...(interfaces ?? []).map((each) => each.name.value)];
    const fields = type.fields
      ?.filter((field) => owners.some((name) => used.has(`${name}.${field.name.value}`)))
      .map((field) =>
        "arguments" in field
          ? {
              ...field,
              arguments: field.arguments?.filter((it) => used.has(`${owner}.${field.name.value}.${it.name.value}`)),
            }
          : field,
      );
    return [{ ...type, interfaces, fields } as DefinitionNode];
  });
  return `${print({ kind: Kind.DOCUMENT, definitions })}\n`;
}

function sliceRest(path: string): string {
  const spec: Json = JSON.parse(readFileSync(path, "utf8"));
  const inlined = (value: Json): Json =>
    JSON.parse(JSON.stringify(value), (key, each) => {
      if (/^(description|examples?|title)$/.test(key) && (key.startsWith("example") || typeof each === "string"))
        return undefined;
      const reference: string | undefined = each?.$ref;
      return reference
        ? inlined(
            reference
              .split("/")
              .slice(1)
              .reduce((at, name) => at[name], spec),
          )
        : each;
    });
  const routes = REST_ROUTES.map((route) => {
    const [method, template] = route.split(" ");
    const { parameters, responses } = spec.paths[template][method];
    return [route, inlined({ parameters, responses })];
  });
  return `${JSON.stringify(Object.fromEntries(routes), null, 1)}\n`;
}

/** The nodes and marks that Drover writes to Jira. */
const DOCUMENT_PARTS =
  /^(doc|paragraph|heading|blockquote|bulletList|listItem|text|hardBreak|mention|inline|(formatted_text|code)_inline)(_with_no_marks)?_node$|^(code|strong|link)_mark$/;

function sliceDocument(path: string): string {
  const isKept = (reference: unknown): boolean => DOCUMENT_PARTS.test(`${reference}`.replace("#/definitions/", ""));
  const schema = JSON.parse(readFileSync(path, "utf8"), (key, each) => {
    if (key === "anyOf") return each.filter(({ $ref }: Json) => !$ref || isKept($ref));
    return key === "definitions" ? Object.fromEntries(Object.entries(each).filter(([name]) => isKept(name))) : each;
  });
  return `${JSON.stringify(schema, null, 1)}\n`;
}

const SLICES = {
  linear: ["linear.graphql", (path: string) => sliceGraphql(path, [linear])],
  github: [
    "github.graphql",
    (path: string) => sliceGraphql(path, [forge, issues], ["User", "Bot", "Node.id", "GitObject.id"]),
  ],
  rest: ["github-rest.json", sliceRest],
  adf: ["jira-document.json", sliceDocument],
} as const;

const file = { type: "string" } as const;
const { check, ...sources } = parseArgs({
  options: { linear: file, github: file, rest: file, adf: file, check: { type: "boolean" } },
}).values;
if (Object.keys(sources).length === 0) {
  throw new Error(
    "Usage: tsx scripts/slice-schemas.ts [--check] [--linear FILE] [--github FILE] [--rest FILE] [--adf FILE]",
  );
}
for (const [source, path] of Object.entries(sources)) {
  const [name, slice] = SLICES[source as keyof typeof SLICES];
  const fixture = new URL(`../test/fixtures/schemas/${name}`, import.meta.url);
  if (!check) writeFileSync(fixture, slice(path));
  else if (slice(path) === readFileSync(fixture, "utf8")) console.log(`${name} agrees with the whole schema.`);
  else throw new Error(`${name} is not what the operations use of that schema. Run this again without --check.`);
}
