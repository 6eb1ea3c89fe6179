import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { GitError } from "./errors.js";
import type { Git } from "./git.js";

const ARGS = ["--no-replace-objects", "cat-file", "--batch-command"];

/** Reads any number of objects, of any size, through one git process. No attribute or filter has a say in them. */
export class Objects {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly output: AsyncIterator<Buffer>;
  private readonly ended: Promise<void>;
  private held: Buffer = Buffer.alloc(0);
  private stderr = "";
  private queue: Promise<unknown> = Promise.resolve();

  constructor(git: Git) {
    this.child = git.start(ARGS);
    this.output = this.child.stdout[Symbol.asyncIterator]();
    this.child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    // If git is gone, the next read says so.
    this.child.stdin.on("error", () => undefined);
    this.ended = new Promise((resolve) => this.child.on("close", () => resolve()).on("error", () => resolve()));
  }

  sizeOf(id: string): Promise<number> {
    return this.inTurn(() => this.ask("info", id));
  }

  /** Git waits while `see` does, so no more than a chunk is in memory. */
  stream(id: string, see: (chunk: Buffer) => void | Promise<void>): Promise<void> {
    return this.inTurn(async () => {
      for (let left = await this.ask("contents", id); left > 0; ) {
        const chunk = await this.take(left);
        left -= chunk.length;
        await see(chunk);
      }
      await this.take(1);
    });
  }

  async read(id: string): Promise<Buffer> {
    const chunks: Buffer[] = [];
    await this.stream(id, (chunk) => void chunks.push(chunk));
    return Buffer.concat(chunks);
  }

  close(): Promise<void> {
    this.child.stdin.end();
    this.child.stdout.destroy();
    return this.ended;
  }

  /** After a failure the output is at an unknown place, so all that follows fails too. */
  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.queue.then(task);
    this.queue = result;
    return result;
  }

  private async ask(command: string, id: string): Promise<number> {
    this.child.stdin.write(`${command} ${id}\n`);
    let header = "";
    while (!header.endsWith("\n")) {
      await this.fill();
      header += await this.take(this.held.indexOf("\n") + 1 || this.held.length);
    }
    const size = /^\S+ \w+ (\d+)\n$/.exec(header)?.[1];
    if (size === undefined) throw this.failure(`unable to read ${header}`);
    return Number(size);
  }

  private async take(most: number): Promise<Buffer> {
    await this.fill();
    const taken = this.held.subarray(0, most);
    this.held = this.held.subarray(taken.length);
    return taken;
  }

  private async fill(): Promise<void> {
    if (this.held.length > 0) return;
    const { done, value } = await this.output.next();
    if (!done) {
      this.held = value;
      return;
    }
    await this.ended;
    throw this.failure(this.stderr || "it ended early");
  }

  private failure(stderr: string): GitError {
    return new GitError(ARGS.slice(1), { exitCode: 1, stdout: Buffer.alloc(0), stderr });
  }
}
