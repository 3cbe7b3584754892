// Transactions, newest first: who made each, why, and what it touched.

import { usePage } from "../../api/client";
import type { Log as Answer } from "../../api/types";
import { adjust, type Route, usePin } from "../../route";
import { List, Search } from "../../ui/list";
import { Age, Empty, Head, Pane, Pending, Status } from "../../ui/parts";
import { figure, visible, wordsOf } from "../../words";
import { authorOf, Signature, titleOf } from "./heading";
import { OpenTransaction } from "./transaction";

const POLICIES_NAMED = 2;

export function Log({ route: { q = "", txn } }: { route: Route }) {
  const asked = usePage("log", { words: wordsOf(q).join(" ") });
  const log = asked.data;
  // Stale results are not pinned, since the new search may not find the same transaction.
  usePin("txn", asked.isBehind ? undefined : log?.found[0]?.id);
  if (!log) return <Pending asked={asked} />;
  const open = txn ?? log.found[0]?.id;
  return (
    <>
      <Head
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
                onInput={(q) => adjust({ q, txn: undefined })}
              />
              {q && (
                <output class="note">{`${figure(log.found.length)} of ${figure(log.total)}`}</output>
              )}
            </div>
            <List
              label="Transactions"
              items={log.found}
              rowHeight={84}
              keyOf={({ id }) => id}
              selected={open}
              onSelect={(txn) => adjust({ txn })}
            >
              {(entry) => <Entry entry={entry} />}
            </List>
          </aside>
          {open ? (
            <Pane key={open}>
              <OpenTransaction id={open} sought={q} />
            </Pane>
          ) : (
            <Empty title="Nothing matches" />
          )}
        </div>
      )}
    </>
  );
}

function Entry({ entry }: { entry: Answer["found"][number] }) {
  const { reason, command, addresses, records, policy_changes } = entry;
  const policies = policy_changes.map(({ name, action }) => `${name} ${action}`);
  return (
    <>
      <div class="title">{titleOf(entry)}</div>
      {reason && <q class="two-lines">{visible(reason)}</q>}
      <code class="note two-lines command">{visible(command)}</code>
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
      {label}: {visible(names.join(", "))}
      {total > names.length && ` and ${figure(total - names.length)} more`}
    </div>
  );
}
