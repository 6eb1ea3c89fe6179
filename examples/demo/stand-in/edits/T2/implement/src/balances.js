export function balances(expenses) {
  const result = new Map();
  const add = (name, cents) => result.set(name, (result.get(name) ?? 0) + cents);
  for (const { payer, cents, people } of expenses) {
    add(payer, cents);
    for (const name of people) add(name, -Math.round(cents / people.length));
  }
  return result;
}
