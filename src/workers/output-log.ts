import { appendFileSync, closeSync, openSync } from "node:fs";

const HEAD_CHARACTERS = 8 * 1024 * 1024;
const TAIL_CHARACTERS = 256 * 1024;

/** A worker's output on disk. Of a flood it keeps the start, written as it comes, and the end, written on closing. */
export class OutputLog {
  /** Why the log is incomplete, if a write failed. */
  failure: unknown;
  private readonly file: number;
  private characters = 0;
  private recent = "";

  constructor(path: string) {
    this.file = openSync(path, "a", 0o600);
  }

  get tail(): string {
    return this.recent.slice(-TAIL_CHARACTERS);
  }

  write(text: string): void {
    if (this.characters < HEAD_CHARACTERS) this.append(text.slice(0, HEAD_CHARACTERS - this.characters));
    this.characters += text.length;
    this.recent += text;
    if (this.recent.length > 4 * TAIL_CHARACTERS) this.recent = this.tail;
  }

  close(): void {
    const unwritten = this.characters - HEAD_CHARACTERS;
    if (unwritten > TAIL_CHARACTERS) this.append(`\n[${unwritten - TAIL_CHARACTERS} characters left out]\n`);
    if (unwritten > 0) this.append(this.tail.slice(-unwritten));
    closeSync(this.file);
  }

  private append(text: string): void {
    try {
      appendFileSync(this.file, text);
    } catch (error) {
      this.failure ??= error;
    }
  }
}
