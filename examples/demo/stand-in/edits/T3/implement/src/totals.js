export function totals(expenses) {
  const sums = new Map();
  for (const { category, cents } of expenses) sums.set(category, (sums.get(category) ?? 0) + cents);
  return [...sums].map(([category, cents]) => ({ category, cents })).sort((a, b) => a.cents - b.cents);
}
