/** The walk from a command to what it reaches, as the reader of one build tool sees it. Paths are from the top. */
export interface Trail {
  /** The command that is followed, in words. */
  readonly caller: string;
  /** The base's text of a file, which is empty if it has none. */
  read(path: string): Promise<string>;
  inBase(names: RegExp): Promise<string[]>;
  /** The files with such names that the ticket adds, changes or deletes. */
  changed(names: RegExp): string[];
  /** Those of them in a folder that the base has. A new project has no earlier tests to lose. */
  changedInProjects(names: RegExp): Promise<string[]>;
  /** With `part`, only what that gives for a text is protected. `old` is the base's text. */
  protect(path: string, what: string, part?: (text: string, old: string) => string): void;
  script(text: string, folder: string, isDirect: boolean): Promise<void>;
  packageScript(folder: string, name: string): Promise<void>;
  /** False if this has been followed before, or too much has. */
  isNew(...key: string[]): boolean;
}
