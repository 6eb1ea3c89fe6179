export function balances(expenses) {
  const result = new Map();
  const add = (name, cents) => result.set(name, (result.get(name) ?? 0) + cents);
  for (const { payer, cents, people } of expenses) {
    add(payer, cents);
    const share = Math.floor(cents / people.length);
    const oddCents = cents % people.length;
    for (const [index, name] of people.entries()) add(name, -(index < oddCents ? share + 1 : share));
  }
  return result;
}
