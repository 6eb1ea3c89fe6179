import { ROLES } from "../../src/agents/roles.js";
import type { Config } from "../../src/config/config.js";
import { type DriveRequest, drive } from "../../src/driver/drive.js";
import type { Driven } from "../../src/driver/driven.js";
import type { Escalation } from "../../src/driver/ports.js";
import type { Setting } from "../../src/driver/run/run.js";
import { work } from "../../src/driver/work.js";
import { fold } from "../../src/epic/fold/index.js";
import type { Event, EventOf } from "../../src/epic/model/events.js";
import { type Policy, policyOf } from "../../src/epic/model/policy.js";
import { type Epic, newEpic, type Ticket, ticketOf } from "../../src/epic/model/state.js";
import { type Status, statusOf } from "../../src/epic/views/status.js";
import { messageOf } from "../../src/errors.js";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { memoryLeases } from "../support/memory-leases.js";
import { seededRandom } from "../support/random.js";
import { Agents } from "./agents.js";
import { Forge } from "./forge.js";
import { ALLOWED_PATHS } from "./fork-referee.js";
import { Forks, forkUrl } from "./forks.js";
import { type Commit, Git } from "./git.js";
import { Host } from "./host.js";
import { Janitor } from "./janitor.js";
import { People, type Tickets } from "./people.js";
import { portsOf } from "./ports.js";
import { NO_FAULTS, Process, type Service } from "./process.js";
import { Random } from "./random.js";
import { Referee } from "./referee.js";
import { type Landing, Remote } from "./remote.js";
import { Team } from "./team.js";
import { Time } from "./time.js";
import { type Happening, transcriptOf } from "./transcript.js";
import { Workers } from "./workers.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

/** Many times what the longest honest wait takes. */
const MOST_TIMERS = 60_000;

const agent = {
  kind: "command" as const,
  run: ["agent"],
  models: { frontier: "frontier", capable: "capable", standard: "standard", fast: "fast" },
};

export const FALLBACK = [{ ...agent, run: ["spare"] }];

const CONFIG: Config = {
  verify: "verify",
  copy: [],
  tracker: { kind: "files", dir: "epics" },
  forge: { kind: "git" },
  roles: Object.fromEntries(ROLES.map((role) => [role, { agent }])) as Config["roles"],
  process: "full",
  stepUp: false,
  overlap: "avoid",
  coherence: "serial",
  leases: "git",
  commit: { style: "plain", signoff: false, hooks: false },
  branches: { epic: "epic/{epic}", ticket: "ticket/{epic}/{ticket}" },
  lanes: 1,
  maxEpics: 1,
  retryCeiling: 3,
  seamBudget: 12,
  driverTtlMs: MINUTE,
  stallAfterMs: 10 * MINUTE,
  stepTimeoutMs: 30 * MINUTE,
  outageLimitMs: MINUTE,
  pollEveryMs: 15 * SECOND,
  maxMemoryBytes: 2 ** 30,
  budget: {},
  artifacts: "docs/epics",
  keepArtifacts: true,
  history: "merges",
  prompts: "prompts",
  guards: DEFAULT_ACTIONS,
  protect: [],
  forks: { allowedPaths: ALLOWED_PATHS },
};

export interface Launch extends Omit<DriveRequest, "signal"> {
  host?: string;
  until?: "specs";
  /** False is `--no-deliver`. */
  deliver?: boolean;
}

/** A broken promise, with all that led up to it. */
export class Violation extends Error {
  constructor(
    readonly promise: string,
    readonly transcript: string,
  ) {
    super(`${promise}\n\n${transcript}`);
  }
}

/** Everything behind the driver's ports, on virtual time. Whatever is done in it, the referee checks every promise. */
export class World {
  readonly time = new Time();
  readonly git = new Git();
  readonly remote = new Remote(this.git, (landing) => this.landed(landing));
  readonly leases = memoryLeases({ now: () => this.time.now, monotonic: () => this.time.now, sleep: async () => {} });
  readonly referee = new Referee(this);
  readonly team = new Team(this);
  readonly people = new People(this);
  readonly agents = new Agents(this);
  readonly workers = new Workers(this);
  readonly forge = new Forge(this);
  readonly forks = new Forks(this);
  readonly janitors = new Janitor(this);
  readonly hosts = new Map<string, Host>();
  readonly processes: Process[] = [];
  readonly escalations: Escalation[] = [];
  readonly happenings: Happening[] = [];
  /** The kinds of fault, exit and escalation that have occurred. */
  readonly reached = new Set<string>();
  /** A process reads it when it starts. */
  config: Config;
  /** For a project with no drover.yaml. */
  commandsOf: Setting["commandsOf"];
  faults = NO_FAULTS;
  /** The epic that people act on, and that is meant wherever none is named. */
  focus = "E1";
  /** Called when a push has had its effect, and its reply is lost. */
  onLostPush = (): void => undefined;
  /** For the driver's pauses. It is apart from `random`, so that one more pause does not change which faults come. */
  readonly jitter = seededRandom("jitter");
  private readonly epics = new Map<string, Epic>();
  private readonly downUntil = new Map<Service, number>();
  private violation: Violation | undefined;
  private ids = 0;

  constructor(
    config: Partial<Config> = {},
    readonly random = new Random(0),
  ) {
    this.config = { ...CONFIG, ...config };
    this.people.move("main", this.git.commit({ "README.md": "A project.\n" }, [], "Begin", "person"));
  }

  /** A world in which the epic E1 is signed off. */
  static withEpic(tickets: Tickets, { mode = null, ...config }: Partial<Config> & { mode?: Epic["mode"] } = {}): World {
    const world = new World(config);
    world.people.signOff(tickets, { mode });
    return world;
  }

  /** Starts `drover drive`. It runs whenever time does. */
  start(launch: Launch = {}): Process {
    return this.spawn("drive", launch);
  }

  /** Starts `drover work`. */
  work(launch: Pick<Launch, "host" | "once"> = {}): Process {
    return this.spawn("work", { host: "worker", ...launch });
  }

  /** Starts `drover work --fork`, on a machine that is named after the fork's owner. */
  volunteer(owner: string, launch: Pick<Launch, "once"> = {}): Process {
    return this.spawn("volunteer", { host: owner, ...launch });
  }

  /** Starts `drover janitor`. */
  janitor(host = "laptop"): Process {
    const process = this.newProcess("janitor", host);
    this.janitors.start(process);
    return process;
  }

  drive(launch: Launch = {}): Promise<Driven> {
    return this.finish(this.start(launch));
  }

  /** Starts a driver, and lets time run until the agent run with this name, such as `T1 implement`, has begun. */
  async driveUntil(name: string, launch: Launch = {}): Promise<Process> {
    const process = this.start(launch);
    await this.reach(name);
    return process;
  }

  reach(name: string): Promise<void> {
    const before = this.agents.runs.length;
    return this.until(() => this.agents.runs.slice(before).some((run) => run.name === name), `${name} never runs.`);
  }

  /** Wakes the process if it is paused, and lets time run until it exits. */
  async finish(process: Process): Promise<Driven> {
    process.resume();
    await this.until(() => !process.alive, `${process.name} never exits.`);
    return process.result as Driven;
  }

  async advance(ms: number): Promise<void> {
    let over = false;
    this.time.after(ms, () => {
      over = true;
    });
    await this.until(() => over, "Time stands still.");
  }

  async until(done: () => boolean, otherwise = "It never happens."): Promise<void> {
    if (!(await this.time.run(() => this.violation !== undefined || done(), MOST_TIMERS))) this.fail(otherwise);
    this.check();
  }

  outage(service: Service, forMs: number): void {
    this.downUntil.set(service, this.time.now + forMs);
    this.note("world", `the ${service} is down for ${forMs / SECOND} s`, "outage");
  }

  get policy(): Policy {
    return policyOf(this.config);
  }

  /** The fold of the whole journal of the epic in focus. The referee never reads it. */
  get epic(): Epic {
    return this.epicOf(this.focus);
  }

  get branch(): string {
    return `epic/${this.focus}`;
  }

  /** Every epic that is signed off. */
  get all(): Epic[] {
    return [...this.epics.values()].filter(({ signoff }) => signoff);
  }

  epicOf(id: string): Epic {
    if (!this.epics.has(id)) this.epics.set(id, newEpic(id));
    return this.epics.get(id) as Epic;
  }

  ticket(id: string): Ticket {
    return ticketOf(this.epic, id);
  }

  status(epic = this.focus): Status {
    return statusOf(this.epicOf(epic), this.policy);
  }

  stateOf(ticket: string): string | undefined {
    return this.status().tickets.find(({ id }) => id === ticket)?.state;
  }

  /** Such as `blocked T1` or `epic-merge`. */
  waits(): string[] {
    return this.status().waitingOn.map(({ kind, ticket }) => (ticket ? `${kind} ${ticket}` : kind));
  }

  /** The names of the agent runs so far: all of them, or those of these steps. */
  ran(...steps: string[]): string[] {
    return this.agents.runs.filter(({ step }) => steps.length === 0 || steps.includes(step)).map(({ name }) => name);
  }

  /** The tickets that git has on the epic branch, in order. */
  merged(epic = this.focus): string[] {
    return this.referee.merges(epic).flatMap(({ ticket }) => ticket ?? []);
  }

  tip(branch = this.branch): Commit {
    return this.remote.tip(branch) as Commit;
  }

  events(): Event[];
  events<T extends Event["type"]>(type: T): EventOf<T>[];
  events(type?: string): Event[] {
    const all = this.happenings.flatMap(({ what }) =>
      typeof what === "string" ? [] : (what.record?.entry.events ?? []),
    );
    return type ? all.filter((event) => event.type === type) : all;
  }

  transcript(): string {
    return transcriptOf(this.happenings);
  }

  note(who: string, what: string, route?: string): void {
    this.happenings.push({ at: this.time.now, who, what });
    if (route) this.reached.add(route);
  }

  /** It does not throw, since the driver would catch that. The next `check` does. */
  fail(promise: string): void {
    this.violation ??= new Violation(promise, this.transcript());
  }

  check(): void {
    if (this.violation) throw this.violation;
  }

  strikes(fault: keyof typeof NO_FAULTS): boolean {
    return this.random.chance(this.faults[fault]);
  }

  isDown(service: Service): boolean {
    return this.time.now < (this.downUntil.get(service) ?? 0);
  }

  newId(): string {
    return `id${String(++this.ids).padStart(4, "0")}`;
  }

  private newProcess(command: Process["command"], host: string): Process {
    if (!this.hosts.has(host)) this.hosts.set(host, new Host(host));
    const process = new Process(this, this.hosts.get(host) as Host, `${host}.${this.processes.length + 1}`, command);
    this.processes.push(process);
    return process;
  }

  private spawn(command: Process["command"], launch: Launch): Process {
    const { host: name = "laptop", until, deliver = true, ...flags } = launch;
    const process = this.newProcess(command, name);
    this.note(process.name, `starts ${command} ${JSON.stringify({ ...launch, host: undefined })}`);
    const { config } = this;
    this.referee.commands.set(process.name, config.verify);
    const policy: Policy = { ...policyOf(config), matureOnly: until === "specs", share: deliver ? "all" : "rest" };
    if (command === "drive") policy.flags = { ...(flags.once && { once: true }), ...(flags.watch && { watch: true }) };
    const main = command === "drive" ? drive : work;
    const fork = command === "volunteer" ? forkUrl(name) : undefined;
    const setting = { ports: portsOf(this, process), config, policy, commandsOf: this.commandsOf };
    main(setting, { ...flags, fork, owner: fork && name, signal: process.interrupt.signal }).then(
      (result) => {
        if (!process.alive) return;
        Object.assign(process, { result, alive: false });
        this.note(process.name, `exits ${result.exit}: ${result.reason}`, `exit ${result.exit}`);
      },
      (error) => this.fail(`${process.name} threw: ${messageOf(error)}`),
    );
    return process;
  }

  private landed(landing: Landing): void {
    this.happenings.push({ at: this.time.now, who: landing.by, what: landing });
    this.referee.landed({ ...landing, moves: landing.moves.filter(({ branch }) => !this.team.has(branch)) });
    for (const event of landing.record?.entry.events ?? []) this.team.recorded(event);
    if (landing.record) fold(this.epicOf(landing.record.epic), landing.record.entry);
  }
}
