// The records of the state, and its outputs.

import { useMemo } from "preact/hooks";
import { useAnswer } from "../api/client";
import type { Overview } from "../api/types";
import { adjust, type Route, to } from "../route";
import { List, Search } from "../ui/list";
import {
  Address,
  Age,
  Cells,
  Chip,
  Empty,
  Head,
  Link,
  Notice,
  Pane,
  Pending,
  Section,
  Status,
} from "../ui/parts";
import { Values } from "../ui/values";
import { figure, matcher, visible } from "../words";
import { type Graph, graphOf, Picture } from "./picture";

export function Resources({ route, overview }: { route: Route; overview: Overview }) {
  const asked = useAnswer("resources");
  const all = asked.data;
  const graph = useMemo(() => graphOf(all ?? []), [all]);
  const found = useMemo(() => {
    const matches = matcher(route.q ?? "");
    return (all ?? []).filter((it) => matches(it.addr, it.type, it.provider, it.mode, ...it.marks));
  }, [all, route.q]);
  if (!all) return <Pending asked={asked} />;
  const managed = all.filter(({ mode }) => mode === "managed").length;
  return (
    <>
      <Head
        title="Resources"
        lead={`Everything recorded in ${overview.state}. Secrets are withheld before they reach this page.`}
        counts={[
          ["Resources", managed],
          ["Data sources", all.length - managed],
          ["Need attention", all.filter(({ marks }) => marks.length > 0).length],
        ]}
      />
      <div class="split">
        <aside>
          <div class="tools">
            <Search
              label="Address, type or provider"
              value={route.q ?? ""}
              onInput={(q) => adjust({ q })}
              onEnter={() => adjust({ res: found[0]?.addr })}
            />
            {route.q && (
              <output class="note">{`${figure(found.length)} of ${figure(all.length)}`}</output>
            )}
          </div>
          <List
            label="Resources"
            items={found}
            rowHeight={54}
            keyOf={({ addr }) => addr}
            selected={route.res}
            onSelect={(res) => adjust({ res })}
          >
            {({ addr, type, mode, marks }) => (
              <>
                <Address of={addr} />
                <div class="meta">
                  <span class="grow">{type}</span>
                  {mode !== "managed" && <Chip>{mode}</Chip>}
                  {marks.map((mark) => (
                    <Status key={mark} word={mark} />
                  ))}
                </div>
              </>
            )}
          </List>
        </aside>
        {route.res ? (
          <Pane key={route.res}>
            <OpenResource addr={route.res} graph={graph} />
          </Pane>
        ) : (
          <Summary graph={graph} />
        )}
      </div>
    </>
  );
}

function Summary({ graph }: { graph: Graph }) {
  const outputs = useAnswer("outputs");
  const counts = new Map<string, number>();
  for (const type of graph.types.values()) counts.set(type, (counts.get(type) ?? 0) + 1);
  if (counts.size === 0 && !outputs.data?.length) {
    return (
      <Empty title="Nothing is recorded">
        Resources appear here as <code>pravo apply</code> creates them.
      </Empty>
    );
  }
  const types = [...counts].sort((a, b) => b[1] - a[1]);
  return (
    <Pane>
      {outputs.error && <Pending asked={outputs} />}
      {outputs.data && outputs.data.length > 0 && (
        <Section title="Outputs">
          <div class="card">
            <Values rows={outputs.data} />
          </div>
        </Section>
      )}
      <Section title="Types">
        <ul class="card rows">
          {types.map(([type, number]) => (
            <li key={type}>
              <Link class="type" to={{ ...to.resource(), q: type }}>
                <code>{type}</code>
              </Link>
              <span class="grow">
                <span class="share" style={{ width: `${(100 * number) / graph.types.size}%` }} />
              </span>
              <span class="figure">{figure(number)}</span>
            </li>
          ))}
        </ul>
      </Section>
    </Pane>
  );
}

function OpenResource({ addr, graph }: { addr: string; graph: Graph }) {
  const asked = useAnswer("resource", { addr });
  if (!asked.data) return <Pending asked={asked} />;
  const { resource, attributes, has_schema, transaction, ...record } = asked.data;
  return (
    <>
      <header>
        <h2>
          <code>{visible(resource.addr)}</code>
        </h2>
        <div class="meta">
          {resource.marks.map((mark) => (
            <Status key={mark} word={mark} />
          ))}
          {record.protected && <Chip icon="lock">prevent_destroy</Chip>}
          <code>{resource.type}</code>
          <span>{`${record.provider_source} ${record.provider_version}`}</span>
        </div>
      </header>
      <Cells
        of={[
          ["Mode", resource.mode],
          ["Revision", record.revision],
          ["Created", <Age key="created" time={record.created} />],
          ["Updated", <Age key="updated" time={record.updated} />],
          [
            "Last written by",
            <Link key="writer" to={to.transaction(transaction)}>
              {transaction}
            </Link>,
          ],
        ]}
      />
      <Picture centre={resource.addr} graph={graph} />
      <Section title="Attributes">
        {!attributes && (
          <Notice tone="info">
            The state is sealed, and the viewer has no identity to open it.
          </Notice>
        )}
        {attributes && !has_schema && (
          <Notice tone="warn">
            Without the schema of {resource.type} nothing tells which values are secret, so all are
            withheld. <code>pravo init</code> gets the schemas of the root's providers.
          </Notice>
        )}
        {attributes && (
          <div class="card">
            <Values rows={attributes} />
          </div>
        )}
      </Section>
    </>
  );
}
