import type { Clock } from "../../src/clock.js";
import type { Driven } from "../../src/driver/driven.js";
import type { Event } from "../../src/epic/model/events.js";
import { DroverError } from "../../src/errors.js";
import type { Host } from "./host.js";
import type { World } from "./world.js";

export type Service = "remote" | "leases" | "forge";

/** The odds of each fault, at each effect that it can strike. */
export const NO_FAULTS = { crash: 0, pause: 0, slow: 0, lostReply: 0, latePush: 0, fullDisk: 0, flake: 0, unsent: 0 };

/** In the text of each error that the world causes on purpose. Any other error is the driver's own. */
export const SIMULATED = "(simulated)";

const never = () => new Promise<never>(() => undefined);

/** One `drover` process. Once it is dead nothing that it does has an effect, and nothing is ever answered. */
export class Process {
  alive = true;
  result: Driven | undefined;
  effects = 0;
  /** The number of the effect before which it dies. */
  diesAt = -1;
  /** It dies as soon as it has started one more worker, before it can hear of anything else. */
  diesAtNextWorker = false;
  /** The events that it has been given to read. */
  readonly read: Event[] = [];
  memoryBytes = 0;
  hasSandbox = true;
  /** The processes that had started when it was killed. */
  outlivedBy: Process[] = [];
  readonly interrupt = new AbortController();
  /** What is due to happen in it once it is no longer paused. */
  private backlog: (() => void)[] | undefined;
  private asleepSince: number | undefined;
  private sleptMs = 0;

  constructor(
    private readonly world: World,
    readonly host: Host,
    readonly name: string,
    readonly command: "drive" | "work" | "volunteer" | "janitor",
  ) {}

  get paused(): boolean {
    return this.backlog !== undefined;
  }

  kill(): void {
    if (!this.alive) return;
    this.alive = false;
    this.outlivedBy = [...this.world.processes];
    this.world.note(this.name, "is killed", "crash");
  }

  /** On a machine that `sleeps`, the monotonic clock stands still too. */
  pause(sleeps = false): void {
    if (this.paused || !this.alive) return;
    this.backlog = [];
    this.asleepSince = sleeps ? this.world.time.now : undefined;
    this.world.note(this.name, "is paused", "pause");
  }

  resume(): void {
    const { backlog, world } = this;
    if (!backlog) return;
    this.backlog = undefined;
    this.sleptMs += world.time.now - (this.asleepSince ?? world.time.now);
    world.note(this.name, "wakes");
    if (world.faults.crash > 0 && world.random.chance(0.3)) this.diesAtNextWorker = true;
    for (const act of backlog) world.time.after(0, () => this.whenAwake(act));
  }

  whenAwake(act: () => void): void {
    if (this.backlog) this.backlog.push(act);
    else if (this.alive) act();
  }

  /** The gap before an effect, where the process may die. */
  survives(): boolean {
    if (this.effects++ === this.diesAt || (this.alive && this.world.strikes("crash"))) this.kill();
    return this.alive;
  }

  /** An effect on its own machine. */
  local<T>(act: () => T): Promise<T> {
    if (!this.survives()) return never();
    this.mayPause();
    return new Promise((resolve, reject) =>
      this.whenAwake(() => {
        try {
          resolve(act());
        } catch (error) {
          reject(error);
        }
      }),
    );
  }

  /** A request over the network. Once sent, it has its effect whatever becomes of the sender. */
  request<T>(service: Service, act: () => T | Promise<T>, isPush = false): Promise<T> {
    if (!this.survives()) return never();
    this.mayPause();
    const { world } = this;
    const { time, random, config } = world;
    return new Promise((resolve, reject) => {
      const fail = () => reject(new DroverError("unavailable", `The ${service} does not answer ${SIMULATED}.`, ""));
      const send = () => {
        const ms = world.strikes("slow") ? random.between(1000, config.driverTtlMs) : random.between(5, 100);
        const replyAfter = (delayMs: number, reply: () => void) => time.after(delayMs, () => this.whenAwake(reply));
        if (world.isDown(service)) return replyAfter(ms, fail);
        if (isPush && world.strikes("latePush")) {
          world.note(this.name, "gives up on a push that is still on its way", "late push");
          time.after(random.between(ms, 2 * config.driverTtlMs), act);
          return replyAfter(ms, fail);
        }
        const serve = () => {
          const answer = act();
          if (!world.strikes("lostReply")) return () => resolve(answer);
          world.note(this.name, `loses a reply from the ${service}`, "lost reply");
          if (isPush) world.onLostPush();
          return fail;
        };
        // The time goes either on the way there or on the way back.
        if (random.chance(0.5)) replyAfter(ms, serve());
        else time.after(ms, () => this.whenAwake(serve()));
        if (isPush) this.survives();
      };
      this.whenAwake(send);
    });
  }

  readonly clock: Clock = {
    now: () => this.world.time.now,
    monotonic: () => this.world.time.now - this.sleptMs,
    sleep: (ms, signal) =>
      new Promise((resolve) => {
        if (signal?.aborted) return this.whenAwake(resolve);
        const wake = () => {
          this.world.time.cancel(timer);
          signal?.removeEventListener("abort", wake);
          this.whenAwake(resolve);
        };
        const timer = this.world.time.after(ms, wake);
        signal?.addEventListener("abort", wake);
      }),
  };

  private mayPause(): void {
    const { world } = this;
    if (this.paused || !world.strikes("pause")) return;
    this.pause(world.random.chance(0.5));
    world.time.after(world.random.between(1000, 4 * world.config.driverTtlMs), () => this.resume());
  }
}
