import { DroverError } from "../../../errors.js";
import { MissingStoreError } from "../../missing-store.js";

export type Value = string | number;

/** Runs one statement, whose parameters are `$1`, `$2` and so on. Each row is an array, in the order of its columns. */
export type Query = <Row extends unknown[] = never>(sql: string, ...values: Value[]) => Promise<Row[]>;

export type Statement = [sql: string, ...values: Value[]];

export interface Transaction {
  /** Statements run in the order of the calls, once the lock is held. Those sent together share a round trip. */
  query: Query;
  /** Adds statements to the commit. They return nothing, touch no row twice, and may run in any order. */
  writeAtCommit(statements: Statement[]): void;
  /** The database's clock once the lock was held. */
  now: Promise<number>;
}

/** The few things that SQLite and PostgreSQL spell differently. */
export interface Dialect {
  /** Column types. Text compares byte for byte. */
  integer: string;
  text: string;
  /** What follows the columns of a table that is kept in the order of its primary key, and of any other. */
  keyedTable: string;
  table: string;
  /** Statements that make a new history cheap to write. */
  historyTuning: string[];
  /** A table with one row for each element of the JSON array in this parameter, in the column `value`. */
  elements(parameter: string): string;
  /** The end of a condition: the value is one of the strings of the JSON array in this parameter. */
  among(parameter: string): string;
  /** Gives a row if the table named by `$1` exists. */
  tableExists: string;
}

/** A connection to a database. Every failure is a `DroverError` with the code `unavailable`. */
export interface Database {
  substrate: string;
  /** For messages: it holds no password. */
  name: string;
  dialect: Dialect;
  /**
   * Runs `work` while no other writer can, and commits durably.
   * `work` runs again only if its last run certainly wrote nothing.
   */
  exclusively<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  /** One statement that only reads. It waits for no writer. */
  read: Query;
  close(): Promise<void>;
}

export function noStore(name: string): DroverError {
  const hint = "Check the address, or make the store with `drover lease init`.";
  return new MissingStoreError(name, hint);
}

export function corruptStore(name: string, why: string): DroverError {
  const hint = "Restore it from a backup. Drover will not treat it as empty.";
  return new DroverError("unavailable", `The lease store at ${name} is corrupt: ${why}.`, hint);
}
