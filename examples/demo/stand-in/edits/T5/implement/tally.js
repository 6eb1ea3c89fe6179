import { readFileSync } from "node:fs";
import { balances } from "./src/balances.js";
import { parseLedger } from "./src/ledger.js";
import { formatMoney } from "./src/money.js";
import { settle } from "./src/settle.js";
import { totals } from "./src/totals.js";

try {
  const [file] = process.argv.slice(2);
  if (!file) throw new Error("usage: node tally.js FILE");
  const expenses = parseLedger(readFileSync(file, "utf8"));
  for (const { category, cents } of totals(expenses)) console.log(`${category} ${formatMoney(cents)}`);
  console.log();
  for (const { from, to, cents } of settle(balances(expenses))) console.log(`${from} pays ${to} ${formatMoney(cents)}`);
} catch (error) {
  console.error(`tally: ${error.message}`);
  process.exitCode = 1;
}
