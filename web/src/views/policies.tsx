// The list of policies.

import { useFetch } from "../api/client";
import type { Overview, Policy } from "../api/types";
import { type Route, to, updateRoute, useDefaultInUrl } from "../route";
import { List } from "../ui/list";
import { Chip, Empty, Link, LoadingOrError, Notice, PageHeader, Status } from "../ui/parts";
import { count } from "../words";
import { OpenPolicy, transactionCount } from "./policy";
import { useDrafts } from "./studio/draft";

export function Policies({ route, overview }: { route: Route; overview: Overview }) {
  const fetched = useFetch("policies");
  useDefaultInUrl("pol", fetched.data?.policies[0]?.name);
  const drafts = useDrafts(overview.root).all;
  const draftOf = ({ name }: Policy) => drafts.find(({ route }) => route.pol === name)?.route;
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  const { policies, applies_judged, root_error, untrusted } = fetched.data;
  const having = (...statuses: Policy["status"][]) =>
    policies.filter(({ status }) => statuses.includes(status)).length;
  const open = route.pol ? policies.find(({ name }) => name === route.pol) : policies[0];
  return (
    <>
      <PageHeader
        title="Policies"
        lead="Every plan that changes a resource is held to these rules when it is applied."
        counts={[
          ["In force", having("in force", "pending", "removing")],
          ["Pending", having("pending", "new", "removing")],
          ["Applies judged", applies_judged],
        ]}
      />
      {root_error && (
        <Notice tone="warn">
          The root does not load, so only what the state has signed is shown.
          <pre>{root_error}</pre>
        </Notice>
      )}
      {untrusted && (
        <Notice tone="bad">
          Past versions and removed policies are not shown, because they fail verification.
          <pre>{untrusted}</pre>
        </Notice>
      )}
      {policies.length === 0 && !untrusted && (
        <Empty title="No policy yet">
          Write a rule in <Link to={to.studio()}>the studio</Link>, declare it in the root as a{" "}
          <code>pravo.#Policy</code>, and apply.
        </Empty>
      )}
      {policies.length > 0 && (
        <div class="split">
          <aside>
            <List
              label="Register"
              items={policies}
              rowHeight={84}
              keyOf={({ name }) => name}
              selected={open?.name}
              onSelect={(pol) => updateRoute({ ...to.policy(pol), v: undefined })}
            >
              {(policy) => <Entry policy={policy} hasDraft={Boolean(draftOf(policy))} />}
            </List>
          </aside>
          {open ? (
            <OpenPolicy key={open.name} policy={open} shown={route.v} draft={draftOf(open)} />
          ) : (
            <Empty title="No such policy">Neither the root nor the state has {route.pol}.</Empty>
          )}
        </div>
      )}
    </>
  );
}

function Entry({ policy, hasDraft }: { policy: Policy; hasDraft: boolean }) {
  const { name, status, declared, latest } = policy;
  return (
    <>
      <div class="title wraps">{declared?.description ?? name}</div>
      <div class="meta standing-line">
        {declared?.description && <code class="wraps">{name}</code>}
        <div class="meta">
          {hasDraft && <Chip tone="info">draft</Chip>}
          <Status word={status} />
          {latest && <span>v{latest.seq}</span>}
          {latest && <span>{count(transactionCount(policy), "run")}</span>}
        </div>
      </div>
    </>
  );
}
