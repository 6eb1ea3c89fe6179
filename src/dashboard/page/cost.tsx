import type { VNode } from "preact";
import type { Report, TicketRow, Usage } from "../../project/watch/contract.js";
import { useKept } from "./kept.js";
import { usePaged, useSteady } from "./lists.js";
import { Figures, Section, StoryLink } from "./parts.js";
import { amountText, measureOf, usageText } from "./words.js";

export function Cost({ report }: { report: Report }): VNode {
  const { usage, budget, tiers, tickets, ownUsageByTier } = report;
  const [exact, setExact] = useKept("exact", false);
  const measure = measureOf(usage);
  const amount = (used: Usage | undefined): string => (used ? amountText(used[measure], measure, exact) : "");
  const total = (byTier: TicketRow["usageByTier"]): number =>
    tiers.reduce((sum, { tier }) => sum + (byTier[tier]?.[measure] ?? 0), 0);
  const spenders = [{ id: null, title: "The epic's own steps", usageByTier: ownUsageByTier }, ...tickets]
    .filter(({ usageByTier }) => Object.keys(usageByTier).length > 0)
    .sort((a, b) => total(b.usageByTier) - total(a.usageByTier));
  const most = total(spenders[0]?.usageByTier ?? {}) || 1;
  const [steady, focus] = useSteady(spenders);
  const [rows, more] = usePaged("cost", steady);

  function figure(name: string, of: keyof Usage): [string, string, string?] {
    const limit = budget[of];
    const text =
      of === "usd"
        ? amountText(usage.usd, of, exact)
        : usage[of].toLocaleString("en", {
            notation: of === "tokens" && !exact ? "compact" : "standard",
            maximumFractionDigits: 1,
          });

    const unreported = usage[of] === 0 && usage.runs > 0;
    return [name, unreported ? "Not reported" : text, limit ? `of a budget of ${amountText(limit, of)}` : undefined];
  }

  return (
    <>
      <Section title="Cost" hint="As the agents report it.">
        <label class="choice">
          <input type="checkbox" checked={exact} onChange={() => setExact(!exact)} /> Exact figures
        </label>
        <Figures figures={[figure("Spent", "usd"), figure("Tokens", "tokens"), figure("Agent runs", "runs")]} />
      </Section>
      <Section title="By tier">
        <ul class="panel rows tiers">
          {tiers.map(({ tier, usage: used }) => (
            <li key={tier}>
              <b>{tier}</b>
              <span class="bar">
                <i data-tier={tier} style={{ width: `${(100 * used[measure]) / (usage[measure] || 1)}%` }} />
              </span>
              <span class="number">{usageText(used, exact)}</span>
            </li>
          ))}
        </ul>
      </Section>
      <Section title="By ticket" hint="The most costly first.">
        <div class="panel table">
          <table>
            <thead>
              <tr>
                <th>Ticket</th>
                <th class="wide">Share by tier</th>
                {tiers.map(({ tier }) => (
                  <th key={tier} class="wide number">
                    {tier}
                  </th>
                ))}
                <th class="number">In all</th>
              </tr>
            </thead>
            <tbody {...focus}>
              {rows.map(({ id, title, usageByTier }) => (
                <tr key={id ?? ""}>
                  <td>
                    <StoryLink ticket={id} /> {title}
                  </td>
                  <td class="wide">
                    <span class="bar">
                      {tiers.map(({ tier }) => (
                        <i
                          key={tier}
                          data-tier={tier}
                          style={{ width: `${(100 * (usageByTier[tier]?.[measure] ?? 0)) / most}%` }}
                        />
                      ))}
                    </span>
                  </td>
                  {tiers.map(({ tier }) => (
                    <td key={tier} class="wide number quiet">
                      {amount(usageByTier[tier])}
                    </td>
                  ))}
                  <td class="number">{amountText(total(usageByTier), measure, exact)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        {more}
      </Section>
    </>
  );
}
