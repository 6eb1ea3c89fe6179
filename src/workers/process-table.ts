export interface LiveProcess {
  pid: number;
  parent: number;
  /** The id of its session, or of its process group where the system does not tell sessions. */
  leader: number;
  /** Grows with the moment at which the process started, and never changes. */
  started: number;
  hasVariable(name: string): boolean;
}

/** The system's running processes. One that has exited and waits to be reaped is not among them. */
export interface ProcessTable {
  bootId(): string;
  find(pid: number): LiveProcess | undefined;
  list(): LiveProcess[];
}
