// Fails on an export of src/ that no file imports. Usage: node scripts/unused-exports.mjs
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";

/** What these export is for the package's users. */
const PUBLIC = ["src/index.ts", "src/leases/index.ts"];

const stemOf = (path) => path.replace(/\.(m?js|tsx?)$/, "");
const nodesIn = (node, found = []) => {
  found.push(node);
  ts.forEachChild(node, (child) => void nodesIn(child, found));
  return found;
};

function exportsOf(statement) {
  if (ts.isExportDeclaration(statement)) return statement.exportClause?.elements?.map(({ name }) => name) ?? [];
  if (!statement.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword)) return [];
  const namesIn = (name) => name.elements?.flatMap((element) => (element.name ? namesIn(element.name) : [])) ?? [name];
  return (statement.declarationList?.declarations ?? [statement]).flatMap(({ name }) => (name ? namesIn(name) : []));
}

/** Each path that a file imports, with the names that it takes. Of a whole module, it may take any that it mentions. */
function importsOf(source) {
  const nodes = nodesIn(source);
  const mentioned = nodes.filter(ts.isIdentifier).map(({ text }) => text);
  return nodes.flatMap((node) => {
    if (node.expression?.kind === ts.SyntaxKind.ImportKeyword) return [[node.arguments[0].text, mentioned]];
    if (ts.isImportTypeNode(node)) return [[node.argument.literal.text, mentioned]];
    if (!node.moduleSpecifier) return [];
    const listed = (node.importClause?.namedBindings ?? node.exportClause)?.elements;
    return [
      [node.moduleSpecifier.text, listed?.map(({ propertyName, name }) => (propertyName ?? name).text) ?? mentioned],
    ];
  });
}

const sources = ["src", "test", "bench", "scripts"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => stemOf(file) !== file)
  .map((file) => ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));

const imported = new Set(
  sources.flatMap((source) =>
    importsOf(source)
      .filter(([path]) => path?.startsWith("."))
      .flatMap(([path, names]) => {
        const stem = stemOf(join(dirname(source.fileName), path));
        return names.map((name) => `${stem} ${name}`);
      }),
  ),
);

for (const source of sources.filter(({ fileName }) => fileName.startsWith("src/") && !PUBLIC.includes(fileName))) {
  for (const name of source.statements.flatMap(exportsOf)) {
    if (imported.has(`${stemOf(source.fileName)} ${name.text}`)) continue;
    const { line } = source.getLineAndCharacterOfPosition(name.end);
    console.error(`${source.fileName}:${line + 1}: nothing imports ${name.text}. Remove its "export", or delete it.`);
    process.exitCode = 1;
  }
}
