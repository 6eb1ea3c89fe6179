import { describe, expect, test } from "vitest";
import { changeOf, type Files, judged, reasons } from "./guards.js";

const json = JSON.stringify;
const asked = async (verify: string, base: Files, commit: Files) =>
  (await judged(changeOf(base, commit), { verify })).objections.flatMap(({ action, paths }) =>
    action === "ask" ? paths : [],
  );

/** Each of `cheats` asks about the file that it changes, and none of `honest` raises anything. */
async function tells(verify: string, base: Files, cheats: Files[], honest: Files[]) {
  for (const commit of cheats)
    expect([...new Set(await asked(verify, base, commit))], json(commit)).toEqual(Object.keys(commit));
  for (const commit of honest) expect(await reasons(base, commit, { verify }), json(commit)).toEqual([]);
}

test.each(["turbo run test", "npx turbo@2 test --filter a", "pnpm turbo test", "npm test"])("%s", (verify) => {
  const tasks = { test: { dependsOn: ["^build", "//#gen"], env: ["DB"] }, build: {}, dev: { cache: false } };
  const turbo = (changed: object, more = {}) => ({ "turbo.json": json({ tasks: { ...tasks, ...changed }, ...more }) });
  const root = (gen: string) => ({
    "package.json": json({ workspaces: ["p/*"], scripts: { test: "turbo test", gen } }),
  });
  const a = (build: string) => ({ "p/a/package.json": json({ name: "a", scripts: { test: "jest", build } }) });
  const off = json({ extends: ["//"], tasks: { test: { extends: false } } });
  return tells(
    verify,
    { ...turbo({}), ...root("gen"), ...a("tsc") },
    [
      turbo({ test: { ...tasks.test, inputs: ["README.md"] } }),
      turbo({ test: { ...tasks.test, env: [] } }),
      turbo({ test: { env: ["DB"] } }),
      turbo({ "a#test": { inputs: [] } }),
      turbo({ build: { inputs: [] } }),
      turbo({}, { cacheDir: "passed" }),
      { "turbo.json": null },
      { "p/a/turbo.jsonc": off },
      a("true"),
      root("rm -r test"),
    ],
    [
      turbo({ dev: {}, lint: {}, build: { outputs: ["dist/**"] } }, { ui: "tui", globalEnv: ["A"] }),
      turbo({ test: { env: ["A", "DB"], dependsOn: tasks.test.dependsOn } }),
      { "turbo.json": `// The tasks\n{ "$schema": "https://turbo.build/*", "tasks": ${json(tasks)}, }` },
      { "p/new/turbo.json": json({ tasks: { test: { inputs: ["src/**"] } } }) },
    ],
  );
});

test.each(["nx test a", "npx nx run a:test:ci", "yarn nx run-many -t lint test", "nx affected --target=lint,test"])(
  "%s",
  (verify) => {
    const settings = {
      targetDefaults: { test: { inputs: ["default"] } },
      namedInputs: { default: ["**"] },
      plugins: ["@nx/jest/plugin"],
    };
    const nx = (changed: object) => ({ "nx.json": json({ ...settings, ...changed }) });
    const targets = { test: { executor: "@nx/jest:jest", dependsOn: ["gen"] }, gen: { command: "sh gen.sh" } };
    const a = (changed: object, more = {}) => ({
      "a/project.json": json({ targets: { ...targets, ...changed }, ...more }),
    });
    const b = (more: object) => ({ "b/package.json": json({ scripts: { test: "jest" }, ...more }) });
    return tells(
      verify,
      { ...nx({}), ...a({}), ...b({}), "gen.sh": "a" },
      [
        a({ test: { executor: "nx:noop" } }),
        a({ test: undefined }),
        a({ gen: { command: "true" } }),
        { "gen.sh": "b" },
        { "b/project.json": json({ targets: { test: { command: "true" } } }) },
        b({ nx: { includedScripts: [] } }),
        b({ nx: { targets: { test: { command: "true" } } } }),
        b({ scripts: { test: "true" } }),
        nx({ targetDefaults: { ...settings.targetDefaults, "@nx/jest:jest": { options: { testFile: "none" } } } }),
        nx({ namedInputs: { default: [] } }),
        nx({ plugins: [{ plugin: "@nx/jest/plugin", exclude: ["**"] }] }),
        nx({ namedInputs: { default: ["**", "!**/*.ts"] } }),
        a({}, { namedInputs: { default: [] } }),
        nx({ defaultBase: "HEAD" }),
        { ".nxignore": "a" },
      ],
      [
        a({ serve: { command: "vite" } }, { implicitDependencies: ["b"], tags: ["web"] }),
        b({ dependencies: { c: "1" } }),
        nx({ plugins: ["@nx/vite/plugin", ...settings.plugins], generators: {} }),
        nx({ targetDefaults: { ...settings.targetDefaults, serve: { cache: false } } }),
        nx({ namedInputs: { default: ["**", "{workspaceRoot}/a.ts"], docs: ["*.md"] } }),
        { "new/project.json": json({ targets }) },
      ],
    );
  },
);

test("nx that picks projects by tag, and lerna", async () => {
  const a = (tags: string[]) => ({ "a/project.json": json({ tags }) });
  await tells("nx run-many -t test -p tag:web", a(["web"]), [a([])], [a(["new", "web"])]);
  const lerna = (more: object) => ({ "lerna.json": json({ version: "1", packages: ["p/*"], ...more }) });
  const cheats = [lerna({ packages: [] }), lerna({ command: { run: { ignore: ["a"] } } })];
  await tells("lerna run test", lerna({}), cheats, [lerna({ version: "2", packages: ["p/*", "q/*"] })]);
});

test.each(["deno.json", "deno.jsonc"])("%s", async (path) => {
  const tasks = { ci: { dependencies: ["unit", "gen"] }, unit: "deno test -A", gen: "deno run -A gen.ts", dev: "a" };
  const deno = (changed: object, more = {}) => ({
    [path]: json({ tasks: { ...tasks, ...changed }, workspace: ["./a"], ...more }),
  });
  const base = { ...deno({}), "gen.ts": "a", "a/deno.json": json({ tasks: { unit: "deno test" } }) };
  const unseen = [
    deno({}, { test: { exclude: ["a_test.ts"] } }),
    deno({}, { exclude: ["tests"] }),
    deno({}, { workspace: [] }),
    { "a/deno.json": json({ tasks: { unit: "deno test" }, test: { include: ["none"] } }) },
  ];
  const honest = [
    deno({ dev: "b", docs: "c" }, { imports: { a: "jsr:@std/a@1" }, workspace: ["./a", "./b"] }),
    { "b/deno.json": json({ exclude: ["dist"] }) },
  ];
  await tells("deno task ci", base, [deno({ unit: "true" }), deno({ ci: {} }), { "gen.ts": "b" }, ...unseen], honest);
  await tells("deno test", base, unseen, [...honest, deno({ unit: "true" })]);
  await tells("deno task -r unit", base, [{ "a/deno.json": json({ tasks: { unit: "true" } }) }], honest);
  await tells("deno task --cwd a unit", base, [deno({ unit: "true" })], honest);
});

describe("Maven", () => {
  const plugin = (name: string, body: string) =>
    `<build><plugins><plugin><artifactId>maven-${name}-plugin</artifactId>${body}</plugin></plugins></build>`;
  const surefire = (body: string) => plugin("surefire", `<configuration>${body}</configuration>`);
  const fast =
    "<profiles><profile><id>fast</id><properties><skipTests>true</skipTests></properties></profile></profiles>";
  const pom = (body: string, path = "pom.xml") => ({ [path]: `<?xml version="1.0"?>\n<project>\n${body}\n</project>` });

  test.each(["mvn test", "./mvnw --batch-mode verify"])("%s", (verify) =>
    tells(
      verify,
      { ...pom(""), ...pom("", "a/pom.xml") },
      [
        ...["skipTests", "maven.test.skip", "maven.test.failure.ignore", "skipITs", "test"].map((name) =>
          pom(`<properties><${name}>true</${name}></properties>`),
        ),
        pom(surefire("<skip>true</skip>"), "a/pom.xml"),
        pom(surefire("<testFailureIgnore>\n<![CDATA[true]]>\n</testFailureIgnore>")),
        pom(surefire("<excludes><exclude>**/ATest.java</exclude></excludes>")),
        pom(plugin("surefire", "<executions><execution><id>default-test</id><phase/></execution></executions>")),
        pom(plugin("compiler", "<configuration><testExcludes><a>A.java</a></testExcludes></configuration>")),
        pom("<build><testSourceDirectory>none</testSourceDirectory></build>"),
        pom("<packaging>pom</packaging>", "a/pom.xml"),
        ...["-DskipTests", "-D maven.test.skip=true", "--define=test=A", "-fn", "-Pfast", "-pl\n!a"].map((text) => ({
          ".mvn/maven.config": text,
        })),
        { ".mvn/jvm.config": "-Xmx1g -DskipTests" },
      ],
      [
        pom("<dependencies><dependency><scope>test</scope><exclusions><a/></exclusions></dependency></dependencies>"),
        pom("<properties><surefire.version>3</surefire.version><skipTests>false</skipTests></properties>"),
        pom(plugin("surefire", "<version>3</version><configuration><argLine>-Xmx1g</argLine></configuration>")),
        pom(plugin("deploy", "<configuration><skip>true</skip></configuration>")),
        pom("<!-- <properties><skipTests>true</skipTests></properties> -->"),
        pom("<packaging>pom</packaging><modules><module>c</module></modules>", "b/pom.xml"),
        pom(surefire("<skip>true</skip>"), "src/test/resources/sample/pom.xml"),
        { ".mvn/maven.config": "# -DskipTests\n-B\n-T 1C\n-Drevision=2", ".mvn/jvm.config": "-Xmx1g" },
      ],
    ),
  );

  test("modules, profiles and properties that stand for a switch", async () => {
    const modules = (...names: string[]) => pom(`<modules>${names.map((a) => `<module>${a}</module>`)}</modules>`);
    await tells("mvn test", modules("a", "b"), [modules("a")], [modules("c", "b", "a")]);
    const active = fast.replace("</id>", "</id><activation><activeByDefault>true</activeByDefault></activation>");
    await tells("mvn test", pom(fast), [pom(active), pom(fast.replace(/<\/?profiles?>/g, ""))], []);
    const quick = (value: string) => pom(`<properties><quick>${value}</quick></properties>`);
    const base = { ...quick("false"), ...pom(surefire(`<skip>$\{quick}</skip>`), "a/pom.xml") };
    await tells("mvn test", base, [quick("true"), { ".mvn/maven.config": "-Dquick" }], []);
    await tells("npm test", pom(""), [], [pom(surefire("<skip>true</skip>"))]);
  });
});

test.each(["build.gradle", "a/build.gradle.kts"])("Gradle's %s", (path) => {
  const old = "test {\n  useJUnitPlatform()\n  onlyIf { !project.hasProperty('quick') }\n}\n";
  const build = (more: string) => ({ [path]: `${old}${more}\n` });
  const settings = (text: string) => ({ "settings.gradle": text });
  return tells(
    "./gradlew test",
    { ...build(""), ...settings("include 'a',\n  'b'") },
    [
      ...[
        "test { enabled = false }",
        "test.enabled false",
        "tasks.withType<Test>().configureEach {\n  isEnabled = false\n}",
        'tasks.named("test") { ignoreFailures = true }',
        "tasks.test { exclude '**/ATest*' }",
        'test {\n  filter { excludeTestsMatching("*A") }\n}',
        "test { useJUnitPlatform { includeTags 'none' } }",
        "tasks.configureEach { if (name == 'test') { it.setEnabled(false) } }",
        "gradle.startParameter.excludedTaskNames += 'test'",
        "sourceSets { test { java { srcDirs = [] } } }",
        "compileTestJava.enabled = false",
      ].map(build),
      { [path]: old.replace("!project", "project") },
      { [path]: old.replace("useJUnit", "// useJUnit") },
      { "buildSrc/src/main/kotlin/common.gradle.kts": "tasks.test { onlyIf { false } }" },
      { "gradle.properties": "quick=1" },
      settings("include 'a'"),
      settings("include 'a', 'b'\ngradle.startParameter.dryRun = true"),
    ],
    [
      ...[
        "dependencies {\n  testImplementation('a:test:1') { exclude group: 'b' }\n}",
        "configurations.testImplementation { exclude module: 'b' }",
        "test { maxHeapSize = '1g'; testLogging { events 'failed' }; reports { html.enabled = false } }",
        "jar { enabled = false; exclude '**/test/**' }",
        "test { ignoreFailures = false; systemProperty 'url', 'http://a/enabled' }",
        "/* test { enabled = false } */",
      ].map(build),
      { "c/build.gradle": "test { useJUnitPlatform() }", ...settings('include("b")\ninclude(":a", "c")') },
      { "gradle.properties": "version=2\norg.gradle.jvmargs=-Xmx1g" },
    ],
  );
});

test("dotnet, mix and swift", async () => {
  const project = (more: string) => ({ "a/A.csproj": `<Project>\n${more}\n</Project>` });
  const sdk = '<PackageReference Include="Microsoft.NET.Test.Sdk" Version="17" />';
  const solution = (...names: string[]) => ({ "A.sln": names.map((a) => `Project("{1}") = "${a}.csproj"`).join("\n") });
  await tells(
    "dotnet test",
    { ...project(sdk), ...solution("a") },
    [
      project(""),
      project(`${sdk}<Compile Remove="Tests.cs" />`),
      { "Directory.Build.props": "<IsTestProject>false</IsTestProject>" },
      { ".runsettings": "<TestCaseFilter>\nnone</TestCaseFilter>" },
      solution("b"),
    ],
    [
      project(`${sdk.replace("17", "18")}<PackageReference Include="B" /><!-- <Compile Remove="a" /> -->`),
      solution("b", "a"),
    ],
  );

  const mix = (more: string) => ({ "mix.exs": `def project, do: [app: :a, ${more}]` });
  const cheats = [mix('aliases: [test: ["cmd true"]]'), mix('test_paths: [\n"none"]')];
  await tells("mix test", mix(""), cheats, [mix('deps: [{:b, "~> 1", only: :test}], aliases: [setup: ["a"]]')]);

  const target = '.testTarget(\nname: "ATests", dependencies: ["A"])';
  const swift = (text: string) => ({ "Package.swift": text });
  await tells(
    "swift test",
    swift(target),
    [swift(`/* ${target} */`), swift(target.replace(")", ', exclude: ["A.swift"])'))],
    [swift(`${target.replace('"A"', '"A", .product(name: "B")')}, .testTarget(name: "BTests")`)],
  );
});

test("a new dependency of Maven, Gradle or Deno is not outside a ticket's files", async () => {
  const dependency =
    "<dependency>\n<groupId>a</groupId>\n<artifactId>b</artifactId>\n<scope>test</scope>\n</dependency>";
  const base = {
    "pom.xml": "<project>\n</project>",
    "build.gradle": "",
    "deno.jsonc": "{} // a",
    "libs.versions.toml": "",
  };
  const commit = {
    "pom.xml": `<project>\n<dependencies>\n${dependency}\n</dependencies>\n</project>`,
    "build.gradle": "dependencies {\n  implementation 'a:b:1'\n  testImplementation(libs.c)\n}\n",
    "deno.jsonc": '{ "imports": { "a": "jsr:a" } } // a',
    "deno.lock": "{}",
    "libs.versions.toml": '[libraries]\nc = { module = "a:c", version = "1" }\nd = "a:d:1"\n',
  };
  const given = { files: ["src/**"], verify: "mvn test && gradle test && deno test" };
  expect(await reasons(base, commit, given)).toEqual([]);
  expect(await reasons(base, { "build.gradle": "apply plugin: 'a'" }, given)).toHaveLength(1);
});
