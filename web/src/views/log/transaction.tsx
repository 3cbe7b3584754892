// One transaction: who signed it, under which rules, and what it changed.

import { useMemo } from "preact/hooks";
import { useFetch } from "../../api/client";
import type { Transaction } from "../../api/types";
import { useHistoryState } from "../../history-state";
import { to } from "../../route";
import { Search } from "../../ui/list";
import {
  Address,
  Age,
  LabelledValues,
  Link,
  LoadingOrError,
  Notice,
  PAGE,
  Pager,
  Section,
  Status,
} from "../../ui/parts";
import {
  count,
  duration,
  escapeInvisible,
  matcher,
  shortDigest,
  sortedBy,
  wordsOf,
} from "../../words";
import { Signature, titleOf } from "./heading";

/** A transaction with more changes than this gets a search field of its own. */
const MAX_WITHOUT_SEARCH = 10;

export function OpenTransaction({ id, logSearch }: { id: string; logSearch: string }) {
  const fetched = useFetch("transaction", { id });
  const entry = fetched.data;
  if (!entry) return <LoadingOrError fetched={fetched} />;
  const { heading, finished, plan_digest } = entry;
  const { plan, command, reason, actor, git_revision } = heading;
  const seconds = finished && (Date.parse(finished) - Date.parse(heading.started)) / 1000;
  return (
    <>
      <header>
        <h2>{titleOf(heading)}</h2>
        <div class="meta">
          <Status word={heading.status} />
          <Signature of={heading} />
          <code>{id}</code>
        </div>
      </header>
      <LabelledValues
        of={[
          ["Started", <Age key="started" time={heading.started} />],
          ["Took", typeof seconds === "number" && duration(seconds)],
          ["Run as", `${heading.user}@${entry.host}`],
          ["Approved by", entry.approvers.join(", ")],
          ["Plan digest", plan_digest && <code key="digest">{shortDigest(plan_digest)}</code>],
          [
            "Stored plan",
            plan && (
              <Link key="plan" to={to.plan(`stored:${plan}`)}>
                {plan}
              </Link>
            ),
          ],
        ]}
      />
      <LabelledValues
        kind="facts"
        of={[
          ["Command", <code key="command">{escapeInvisible(command)}</code>],
          ["Reason", reason && escapeInvisible(reason)],
          ["Actor", actor && actor !== heading.signature.signer && escapeInvisible(actor)],
          ["Revision", git_revision && <code key="git">{git_revision}</code>],
        ]}
      />
      {entry.error && (
        <Notice tone="bad">
          <pre>{entry.error}</pre>
        </Notice>
      )}
      <PolicyChanges entry={entry} />
      <Section
        title="Changes"
        note={heading.records ? count(heading.records, "record") : "It changed no record."}
      >
        {heading.records > 0 && <Records changes={entry.changes} logSearch={logSearch} />}
      </Section>
      <Rules entry={entry} />
    </>
  );
}

/** The changed records. A long list starts out filtered by the words of the log's search. */
function Records({ changes, logSearch }: { changes: Transaction["changes"]; logSearch: string }) {
  const all = useMemo(() => sortedBy(changes, ({ addr }) => addr), [changes]);
  const inherited = useMemo(() => {
    const isInAddress = (matches: (addr: string) => boolean) =>
      all.some(({ addr }) => matches(addr));
    const words = wordsOf(logSearch).filter((word) => isInAddress(matcher(word)));
    return all.length > MAX_WITHOUT_SEARCH && isInAddress(matcher(words.join(" ")))
      ? words.join(" ")
      : "";
  }, [all, logSearch]);
  const [search, setSearch] = useHistoryState(`search ${logSearch}`, inherited);
  const [from, setFrom] = useHistoryState(`page ${search}`, 0);
  const found = useMemo(() => {
    const matches = matcher(search);
    return all.filter(({ addr, action, attributes }) => matches(addr, action, ...attributes));
  }, [all, search]);
  const page = { from, to: Math.min(from + PAGE, found.length), total: found.length };
  return (
    <>
      {all.length > MAX_WITHOUT_SEARCH && (
        <div class="tally">
          <Search
            label="Address, action or attribute"
            value={search}
            onInput={setSearch}
            isSecondary
          />
          {search && <span class="note">{count(found.length, "match", "matches")}</span>}
        </div>
      )}
      {found.length > 0 && (
        <ul class="card rows">
          {found.slice(page.from, page.to).map(({ addr, record, action, revision, attributes }) => (
            <li key={addr}>
              <Address of={addr} record={record} />
              <span class="note grow attributes">{escapeInvisible(attributes.join(", "))}</span>
              {revision && <span class="note">revision {revision}</span>}
              <Status word={action} />
            </li>
          ))}
        </ul>
      )}
      <Pager page={page} onPageChange={setFrom} />
    </>
  );
}

function PolicyChanges({ entry }: { entry: Transaction }) {
  const { policy_changes } = entry.heading;
  if (policy_changes.length === 0) return null;
  return (
    <Section title="Policies" note="The versions that it wrote.">
      <ul class="card rows">
        {policy_changes.map(({ name, action, version }) => (
          <li key={name}>
            <Link class="grow" to={{ ...to.policy(name), v: String(version) }}>
              <code>{`${name}@${version}`}</code>
            </Link>
            <Status word={action} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Rules({ entry: { policies, notes } }: { entry: Transaction }) {
  if (policies.length === 0) return <Section title="Rules" note="No policy judged it." />;
  return (
    <Section title="Rules" note="The versions that judged it, as it signed them.">
      <ul class="card rows">
        {policies.map((receipt) => {
          const [, name, seq, digest = ""] = receipt.match(/^(.*)@(\d+):(\w+)$/s) ?? [];
          return (
            <li key={receipt}>
              <Link class="grow" to={{ ...to.policy(name), v: seq }}>
                <code>{`${name}@${seq}`}</code>
              </Link>
              <code class="note" title={digest}>
                sha256:{shortDigest(digest)}
              </code>
            </li>
          );
        })}
        {notes.map((note) => (
          <li key={note} class="note">
            {note}
          </li>
        ))}
      </ul>
    </Section>
  );
}
