// The application shell: the top bar, the tabs and the current view.

import type { ComponentType } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Epoch } from "./api/client";
import type { Overview } from "./api/types";
import { useOverviewPolling } from "./api/watch";
import { Scope, useScrollRestoration } from "./history-state";
import { useKeys } from "./keys";
import { navigate, type Route, to, useRoute } from "./route";
import { toggleTheme } from "./theme";
import { Help } from "./ui/help";
import { Icon } from "./ui/icon";
import { Empty, Link, Notice } from "./ui/parts";
import { Log } from "./views/log/log";
import { Picture } from "./views/picture/estate";
import { Plans } from "./views/plans";
import { Policies } from "./views/policies";
import { Resources } from "./views/resources";
import { Studio } from "./views/studio/studio";

interface Tab {
  title: string;
  key: string;
  home: Route;
  View: ComponentType<{ route: Route; overview: Overview }>;
}

const POLICIES: Tab = { title: "Policies", key: "o", home: to.policy(), View: Policies };
const STUDIO: Tab = { title: "Studio", key: "s", home: to.studio(), View: Studio };
const TABS: Tab[] = [
  POLICIES,
  STUDIO,
  { title: "Resources", key: "r", home: to.resource(), View: Resources },
  { title: "Picture", key: "g", home: to.picture(), View: Picture },
  { title: "Plans", key: "p", home: to.plan(), View: Plans },
  { title: "Log", key: "l", home: to.transaction(), View: Log },
];

export function App() {
  const route = useRoute();
  const { data: overview, error, epoch } = useOverviewPolling();
  const help = useRef<HTMLDialogElement>(null);
  // In a narrow window `main` scrolls as a whole, instead of each pane.
  const main = useRef<HTMLElement>(null);
  useScrollRestoration("main", main);
  const tab = route.ps ? STUDIO : (TABS.find(({ home }) => home.view === route.view) ?? POLICIES);
  // The open policy stays selected between Policies and Studio, and the plan between Plans and
  // Picture.
  const routeTo = ({ home }: Tab): Route => {
    if (home.view === "policies") return { ...home, pol: route.pol };
    return "plan" in home ? { ...home, plan: route.plan } : home;
  };
  const showHelp = () => help.current?.showModal();
  const go = (there: Route) => {
    // If a tab's link kept the focus, the next Enter would follow that link.
    (document.activeElement as HTMLElement | null)?.blur();
    navigate(there);
  };
  useKeys({
    ...Object.fromEntries(TABS.map((other) => [other.key, () => go(routeTo(other))])),
    t: toggleTheme,
    "?": showHelp,
  });
  useEffect(() => {
    document.title = [tab.title, overview?.root, "pravo"].filter(Boolean).join(" · ");
  }, [tab, overview]);

  return (
    <Epoch.Provider value={epoch}>
      <header class="bar">
        <div class="brand">
          <img src="/icon.svg" alt="" width={22} height={22} />
          <strong>pravo</strong>
          {overview && <span class="root">{overview.root}</span>}
        </div>
        <nav aria-label="Views">
          {TABS.map((other) => (
            <Link
              key={other.key}
              to={routeTo(other)}
              aria-current={other === tab ? "page" : undefined}
              aria-keyshortcuts={other.key}
            >
              {other.title}
              <span aria-hidden="true">
                <kbd>{other.key}</kbd>
              </span>
            </Link>
          ))}
        </nav>
        {overview && <Seal overview={overview} />}
        <button type="button" class="plain" aria-label="Light or dark" onClick={toggleTheme}>
          <Icon name="contrast" />
        </button>
        <button type="button" class="plain" aria-label="Keys" onClick={showHelp}>
          <Icon name="keyboard" />
        </button>
      </header>
      {overview && error && <Notice tone="bad">{error}</Notice>}
      {overview?.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <main ref={main}>
        <Scope name={[route.pol, route.on, route.doc, route.res, route.plan, route.txn].join("\n")}>
          {overview && <tab.View route={route} overview={overview} />}
        </Scope>
        {!overview && error && <Empty title="Nothing can be shown">{error}</Empty>}
      </main>
      <Help dialog={help} views={TABS} />
    </Epoch.Provider>
  );
}

function Seal({ overview }: { overview: Overview }) {
  const reader = overview.identity ? `reading as ${overview.identity}` : "no identity";
  return (
    <span class="seal" title={overview.state}>
      <Icon name={overview.sealed ? "lock" : "unlock"} />
      {overview.sealed ? `Sealed, ${reader}` : "Not sealed"}
    </span>
  );
}
