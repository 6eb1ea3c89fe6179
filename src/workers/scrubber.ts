import { type Environment, OWN_SECRETS } from "./environment.js";

const SECRET_NAME = /(^|_)(TOKEN|SECRET|PASSWORD|KEY)$/i;
const PASSWORD_IN_ADDRESS = /^[\w+.-]+:\/\/[^/:@\s]*:([^/\s]+)@/;
/** A shorter value is likely to be an ordinary word too, such as the password `postgres`. */
const SHORTEST = { own: 8, other: 12 };
const MASK = "[secret]";

/** Masks the values of the secrets in an environment: Drover's own, and any that its name gives away; and `more`. */
export class Scrubber {
  private readonly secrets: string[];

  constructor(environment: Environment, more: readonly string[] = []) {
    const values = Object.entries(environment).flatMap(([name, value = ""]) => secretsIn(name, value));
    this.secrets = [...new Set([...values, ...more.flatMap(formsOf)])].sort((a, b) => b.length - a.length);
  }

  scrub(text: string): string {
    return this.secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  }

  /** For text that arrives in pieces, which may split a secret. What could be the start of one is held back. */
  stream(emit: (text: string) => void): { write(piece: string): void; end(): void } {
    const longest = this.secrets[0]?.length ?? 0;
    let held = "";
    return {
      write: (piece) => {
        const text = this.scrub(held + piece);
        let cut = Math.max(text.lastIndexOf("\n") + 1, text.length - longest);
        if (/[\uDC00-\uDFFF]/.test(text.charAt(cut))) cut--;
        held = text.slice(cut);
        emit(text.slice(0, cut));
      },
      end: () => emit(held),
    };
  }
}

/** Each line of a secret is one too, as is the form that it takes inside JSON. */
function secretsIn(name: string, value: string): string[] {
  const own = OWN_SECRETS.test(name);
  const secret = own || SECRET_NAME.test(name) ? value : PASSWORD_IN_ADDRESS.exec(value)?.[1];
  const shortest = own || name === "DROVER_STORE" ? SHORTEST.own : SHORTEST.other;
  const lines = (secret?.split("\n") ?? []).map((line) => line.trim()).filter((line) => line.length >= shortest);
  return lines.flatMap(formsOf);
}

function formsOf(secret: string): string[] {
  return [secret, JSON.stringify(secret).slice(1, -1)];
}
