import { DroverError } from "../errors.js";

/** The address can be reached, and no store has been made there. */
export class MissingStoreError extends DroverError {
  constructor(name: string, hint: string) {
    super("unavailable", `There is no lease store at ${name}.`, hint);
  }
}
