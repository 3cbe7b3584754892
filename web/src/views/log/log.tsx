// Transactions, newest first: who made each, why, and what it touched.

import { usePage } from "../../api/client";
import type { Log as LogResponse } from "../../api/types";
import { type Route, updateRoute, useDefaultInUrl } from "../../route";
import { List, Search } from "../../ui/list";
import { Age, Empty, LoadingOrError, PageHeader, Pane, Status } from "../../ui/parts";
import { escapeInvisible, formatNumber, wordsOf } from "../../words";
import { authorOf, Signature, titleOf } from "./heading";
import { OpenTransaction } from "./transaction";

const POLICIES_NAMED = 2;

export function Log({ route: { q = "", txn } }: { route: Route }) {
  const fetched = usePage("log", { words: wordsOf(q).join(" ") });
  const log = fetched.data;
  // While a new search is loading, no default is written to the URL, since that search may not find
  // the same transaction.
  useDefaultInUrl("txn", fetched.isStale ? undefined : log?.found[0]?.id);
  if (!log) return <LoadingOrError fetched={fetched} />;
  const open = txn ?? log.found[0]?.id;
  return (
    <>
      <PageHeader
        title="Log"
        lead="Every transaction on the state, newest first: who signed it, why, and what it changed."
        counts={[
          ["Transactions", log.total],
          ["Verified", log.verified],
          ["Rejected", log.rejected],
        ]}
      />
      {log.total === 0 ? (
        <Empty title="Nothing has happened yet">
          The first <code>pravo apply</code> begins the log.
        </Empty>
      ) : (
        <div class="split">
          <aside>
            <div class="tools">
              <Search
                label="Reason, address or policy"
                value={q}
                onInput={(q) => updateRoute({ q, txn: undefined })}
              />
              {q && (
                <output class="note">{`${formatNumber(log.found.length)} of ${formatNumber(log.total)}`}</output>
              )}
            </div>
            <List
              label="Transactions"
              items={log.found}
              rowHeight={84}
              keyOf={({ id }) => id}
              selected={open}
              onSelect={(txn) => updateRoute({ txn })}
            >
              {(entry) => <Entry entry={entry} />}
            </List>
          </aside>
          {open ? (
            <Pane key={open}>
              <OpenTransaction id={open} logSearch={q} />
            </Pane>
          ) : (
            <Empty title="Nothing matches" />
          )}
        </div>
      )}
    </>
  );
}

function Entry({ entry }: { entry: LogResponse["found"][number] }) {
  const { reason, command, addresses, records, policy_changes } = entry;
  const policies = policy_changes.map(({ name, action }) => `${name} ${action}`);
  return (
    <>
      <div class="title">{titleOf(entry)}</div>
      {reason && <q class="two-lines">{escapeInvisible(reason)}</q>}
      <code class="note two-lines command">{escapeInvisible(command)}</code>
      <NameList label="Wrote" names={addresses} total={records} />
      <NameList
        label="Policies"
        names={policies.slice(0, POLICIES_NAMED)}
        total={policies.length}
      />
      <div class="meta">
        <span class="grow">
          {authorOf(entry)}, <Age time={entry.started} />
        </span>
        {entry.signature.status === "invalid" && <Signature of={entry} />}
        <Status word={entry.status} />
      </div>
    </>
  );
}

function NameList({ label, names, total }: { label: string; names: string[]; total: number }) {
  if (total === 0) return null;
  return (
    <div class="note wraps">
      {label}: {escapeInvisible(names.join(", "))}
      {total > names.length && ` and ${formatNumber(total - names.length)} more`}
    </div>
  );
}
