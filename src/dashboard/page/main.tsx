import { render, type VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Report } from "../../project/watch/contract.js";
import { Cost } from "./cost.js";
import { Leases } from "./leases.js";
import { Masthead } from "./masthead.js";
import { Overview } from "./overview.js";
import { Problem } from "./parts.js";
import { Register } from "./register.js";
import { type Route, useRoute } from "./route.js";
import { useReport } from "./source.js";
import { StoryView } from "./story.js";
import { Tickets } from "./tickets.js";
import { Waits } from "./waits.js";

function Page(): VNode {
  const { value: report, error } = useReport();
  const route = useRoute();
  const title = `${report.cards.length > 0 ? `(${report.cards.length}) ` : ""}${report.epic} · Drover`;
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <>
      <Masthead report={report} route={route} />
      <main tabIndex={-1}>
        <Problem text={error && `This page is out of date. ${error}`} />
        <div>
          {report.warnings.map((warning) => (
            <p key={warning} class="problem" data-phase="waiting">
              {warning}
            </p>
          ))}
        </div>
        {/* Hidden, not removed: a draft outlives a look at another view. */}
        <div hidden={route.view !== "overview"}>
          <Waits report={report} />
        </div>
        <View report={report} route={route} />
      </main>
    </>
  );
}

function View({ report, route }: { report: Report; route: Route }): VNode {
  switch (route.view) {
    case "overview":
      return <Overview report={report} />;
    case "tickets":
      return <Tickets report={report} />;
    case "story":
      return <StoryView key={route.ticket ?? ""} report={report} id={route.ticket} />;
    case "register":
      return <Register report={report} />;
    case "cost":
      return <Cost report={report} />;
    case "leases":
      return <Leases />;
  }
}

render(<Page />, document.body.appendChild(document.createElement("div")));
