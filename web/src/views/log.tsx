// Transactions: who signed them, under which rules, and what they changed.

import { useAnswer, usePage } from "../api/client";
import type { Heading, Transaction } from "../api/types";
import { useKept } from "../kept";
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
  Pager,
  Pane,
  Pending,
  Section,
  Status,
} from "../ui/parts";
import { count, duration, matcher, shortDigest } from "../words";

function signerOf({ signature, user }: Heading): string {
  return signature.signer ?? signature.claimed ?? user;
}

function titleOf({ kind, status, summary }: Heading): string {
  const name = kind.charAt(0).toUpperCase() + kind.slice(1);
  if (status === "rejected") return `${name}: refused before any change`;
  return summary ? `${name}: ${summary}` : name;
}

export function Log({ route }: { route: Route }) {
  const asked = useAnswer("log");
  const log = asked.data;
  if (!log) return <Pending asked={asked} />;
  const matches = matcher(route.q ?? "");
  const found = log.filter((it) =>
    matches(it.id, titleOf(it), it.status, signerOf(it), ...it.policies),
  );
  const open = route.txn ?? found[0]?.id;
  return (
    <>
      <Head
        title="Log"
        lead="Every transaction on the state, newest first: who signed it, and under which rules."
        counts={[
          ["Transactions", log.length],
          ["Verified", log.filter(({ signature }) => signature.status === "verified").length],
          ["Rejected", log.filter(({ status }) => status === "rejected").length],
        ]}
      />
      {log.length === 0 ? (
        <Empty title="Nothing has happened yet">
          The first <code>pravo apply</code> begins the log.
        </Empty>
      ) : (
        <div class="split">
          <aside>
            <div class="tools">
              <Search
                label="Id, signer, status or policy"
                value={route.q ?? ""}
                onInput={(q) => adjust({ q, txn: undefined })}
              />
            </div>
            <List
              label="Transactions"
              items={found}
              rowHeight={62}
              keyOf={({ id }) => id}
              selected={open}
              onSelect={(txn) => adjust({ txn })}
            >
              {(entry) => (
                <>
                  <div class="title">{titleOf(entry)}</div>
                  <div class="meta">
                    <span class="grow">
                      {signerOf(entry)}, <Age time={entry.started} />
                    </span>
                    {entry.signature.status === "invalid" && <Signature of={entry} />}
                    <Status word={entry.status} />
                  </div>
                </>
              )}
            </List>
          </aside>
          {open ? (
            <Pane key={open}>
              <OpenTransaction id={open} />
            </Pane>
          ) : (
            <Empty title="Nothing matches" />
          )}
        </div>
      )}
    </>
  );
}

function Signature({ of: { signature } }: { of: Heading }) {
  switch (signature.status) {
    case "verified":
      return <Chip tone="good" icon="check">{`signed by ${signature.signer}`}</Chip>;
    case "key_not_in_file":
      return (
        <Chip tone="warn">{`signed as ${signature.claimed}, by a key not in the readers file`}</Chip>
      );
    case "unsigned":
      return <Chip>unsigned</Chip>;
    case "invalid":
      return (
        <Chip tone="bad" icon="cross">
          invalid signature
        </Chip>
      );
  }
}

function OpenTransaction({ id }: { id: string }) {
  const [from, setFrom] = useKept("page", 0);
  const asked = usePage("transaction", { id, from: String(from) });
  const entry = asked.data;
  if (!entry) return <Pending asked={asked} />;
  const { heading, finished, plan, plan_digest } = entry;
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
      <Cells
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
      <Cells
        kind="facts"
        of={[
          ["Command", <code key="command">{entry.command}</code>],
          ["Reason", entry.reason],
          ["Actor", entry.actor !== heading.signature.signer && entry.actor],
          ["Revision", entry.git_revision && <code key="git">{entry.git_revision}</code>],
        ]}
      />
      {entry.error && (
        <Notice tone="bad">
          <pre>{entry.error}</pre>
        </Notice>
      )}
      <Rules entry={entry} />
      <PolicyChanges entry={entry} />
      <Section
        title="Changes"
        note={entry.total ? count(entry.total, "record") : "It changed no record."}
      >
        {entry.total > 0 && (
          <ul class="card rows">
            {entry.changes.map(({ addr, action, revision, attributes }) => {
              const changed = action === "create" ? "" : attributes.join(", ");
              return (
                <li key={`${addr} ${action}`}>
                  <Link class="name" to={to.resource(addr)}>
                    <Address of={addr} />
                  </Link>
                  <span class="note grow" title={changed}>
                    {changed}
                  </span>
                  {revision && <span class="note">revision {revision}</span>}
                  <Status word={action} />
                </li>
              );
            })}
          </ul>
        )}
        <Pager page={entry} onTurn={setFrom} />
      </Section>
    </>
  );
}

function PolicyChanges({ entry: { policy_changes } }: { entry: Transaction }) {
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

function Rules({ entry: { heading, notes } }: { entry: Transaction }) {
  if (heading.policies.length === 0) return <Section title="Rules" note="No policy judged it." />;
  return (
    <Section title="Rules" note="The versions that judged it, as it signed them.">
      <ul class="card rows">
        {heading.policies.map((receipt) => {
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
