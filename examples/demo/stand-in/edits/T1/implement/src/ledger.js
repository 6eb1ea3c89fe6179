import { parseMoney } from "./money.js";

export function parseLedger(text) {
  return text.split("\n").flatMap((raw, index) => {
    const line = raw.trim();
    if (line === "" || line.startsWith("#")) return [];
    const [payer, amount, category, names, ...extra] = line.split(/\s+/);
    const cents = parseMoney(amount);
    const people = names?.split(",") ?? [""];
    if (cents === undefined || people.includes("") || extra.length > 0) {
      throw new Error(`line ${index + 1}: expected something like "Ben 45.50 food Ada,Ben"`);
    }
    return [{ payer, cents, category, people }];
  });
}
