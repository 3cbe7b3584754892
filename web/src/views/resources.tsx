// The records of the state, and its outputs.

import { useMemo } from "preact/hooks";
import { useFetch } from "../api/client";
import type { Overview, Resource } from "../api/types";
import { type Route, to, updateRoute } from "../route";
import { List, Search } from "../ui/list";
import {
  Address,
  Age,
  Chip,
  Empty,
  LabelledValues,
  Link,
  LoadingOrError,
  Notice,
  PageHeader,
  Pane,
  Section,
  Status,
} from "../ui/parts";
import { Values } from "../ui/values";
import { escapeInvisible, formatNumber, matcher, sortedBy } from "../words";
import { authorOf, Signature } from "./log/heading";
import { type Graph, graphOf } from "./picture/graph";
import { Neighbours } from "./picture/neighbours";

export function Resources({ route, overview }: { route: Route; overview: Overview }) {
  const fetched = useFetch("resources");
  const all = useMemo(
    () => fetched.data && sortedBy(fetched.data, ({ addr }) => addr),
    [fetched.data],
  );
  const found = useMemo(() => {
    const matches = matcher(route.q ?? "");
    return (all ?? []).filter((it) => matches(it.addr, it.type, it.provider, it.mode, ...it.marks));
  }, [all, route.q]);
  if (!all) return <LoadingOrError fetched={fetched} />;
  const managed = all.filter(({ mode }) => mode === "managed").length;
  return (
    <>
      <PageHeader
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
              onInput={(q) => updateRoute({ q })}
              onEnter={() => updateRoute({ res: found[0]?.addr })}
            />
            {route.q && (
              <output class="note">{`${formatNumber(found.length)} of ${formatNumber(all.length)}`}</output>
            )}
          </div>
          <List
            label="Resources"
            items={found}
            rowHeight={54}
            keyOf={({ addr }) => addr}
            selected={route.res}
            onSelect={(res) => updateRoute({ res })}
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
        {route.res ? <Open addr={route.res} all={all} /> : <Summary all={all} />}
      </div>
    </>
  );
}

function Summary({ all }: { all: Resource[] }) {
  const outputs = useFetch("outputs");
  const counts = new Map<string, number>();
  for (const { type } of all) counts.set(type, (counts.get(type) ?? 0) + 1);
  if (counts.size === 0 && !outputs.data?.length) {
    return (
      <Empty title="Nothing is recorded">
        Resources appear here as <code>pravo apply</code> creates them.
      </Empty>
    );
  }
  const types = sortedBy(counts, ([type]) => type).sort((a, b) => b[1] - a[1]);
  return (
    <Pane>
      {outputs.error && <LoadingOrError fetched={outputs} />}
      {outputs.data && outputs.data.length > 0 && (
        <Section title="Outputs">
          <div class="card">
            <Values rows={outputs.data} />
          </div>
        </Section>
      )}
      <Section
        title="Types"
        tools={
          <Link class="quiet" to={to.picture()}>
            Picture of the estate
          </Link>
        }
      >
        <ul class="card rows">
          {types.map(([type, number]) => (
            <li key={type}>
              <Link class="type" to={{ ...to.resource(), q: type }}>
                <code>{type}</code>
              </Link>
              <span class="grow">
                <span class="share" style={{ width: `${(100 * number) / all.length}%` }} />
              </span>
              <span class="figure">{formatNumber(number)}</span>
            </li>
          ))}
        </ul>
      </Section>
    </Pane>
  );
}

/** This stays mounted when another resource is opened, so the graph is built only once. */
function Open({ addr, all }: { addr: string; all: Resource[] }) {
  const graph = useMemo(() => graphOf(all), [all]);
  return (
    <Pane key={addr}>
      <OpenResource addr={addr} graph={graph} />
    </Pane>
  );
}

/** Who last changed the object. Refreshes, moves and rewrites of its record do not count. */
function LastWriter({ addr }: { addr: string }) {
  const { data, error } = useFetch("writer", { addr });
  if (!data) return <span class="note">{error ?? "…"}</span>;
  if (!data.last) return <span class="note">The log does not say</span>;
  const { heading, action } = data.last;
  return (
    <>
      <Link to={to.transaction(heading.id)}>{authorOf(heading)}</Link>{" "}
      <span class="note">
        {action}, <Age time={heading.started} />
      </span>{" "}
      {heading.signature.status === "invalid" && <Signature of={heading} />}
    </>
  );
}

function OpenResource({ addr, graph }: { addr: string; graph: Graph }) {
  const fetched = useFetch("resource", { addr });
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  const { resource, attributes, has_schema, ...record } = fetched.data;
  const centre = graph.get(resource.addr);
  return (
    <>
      <header>
        <h2>
          <code>{escapeInvisible(resource.addr)}</code>
        </h2>
        <div class="meta">
          {resource.marks.map((mark) => (
            <Status key={mark} word={mark} />
          ))}
          {record.protected && <Chip icon="lock">prevent_destroy</Chip>}
          <code>{resource.type}</code>
          <span>{`${record.provider_source} ${record.provider_version}`}</span>
          <Link to={{ ...to.transaction(), q: resource.addr }}>Find in the log</Link>
        </div>
      </header>
      <LabelledValues
        of={[
          ["Mode", resource.mode],
          ["Revision", record.revision],
          ["Created", <Age key="created" time={record.created} />],
          ["Last written by", <LastWriter key="writer" addr={resource.addr} />],
        ]}
      />
      {centre && <Neighbours centre={centre} />}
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
