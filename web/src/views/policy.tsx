// Shows one policy: the version in force, any pending change, and its history.

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Policy, Source, Terms, Version } from "../api/types";
import { type Route, to, updateRoute } from "../route";
import { Code, linesOf } from "../ui/code";
import { PolicyDiff } from "../ui/edit";
import { Icon } from "../ui/icon";
import {
  Age,
  Chip,
  Disclosure,
  LabelledValues,
  Link,
  Notice,
  Pane,
  Section,
  Status,
  useShowMore,
} from "../ui/parts";
import { count, shortDigest } from "../words";

/** How many transactions the policy has judged, over all its versions. */
export function transactionCount({ versions, latest }: Policy): number {
  const known = versions.length > 0 || !latest ? versions : [latest];
  return known.reduce((sum, { runs }) => sum + runs.length, 0);
}

/** From mildest to strictest. */
const LEVELS: Terms["level"][] = ["dryrun", "warn", "deny"];

interface Props {
  policy: Policy;
  /** The number of the version that is open. */
  shown: string | undefined;
}

export function OpenPolicy({ policy, shown, draft }: Props & { draft: Route | undefined }) {
  const { name, status, declared, latest } = policy;
  const inForce = latest?.text ? latest : null;
  const terms = (inForce ?? declared)?.terms;
  const sources = declared?.sources ?? [];
  return (
    <Pane>
      <header>
        <h2>{declared?.description ?? name}</h2>
        <div class="meta">
          <Status word={status} />
          <code>{name}</code>
          {sources.length > 0 && <span>{sources.map(placeOf).join(", ")}</span>}
        </div>
      </header>
      <LabelledValues
        of={[
          ["Version", latest ? `v${latest.seq}` : "none yet"],
          ["Digest", <Digest key="digest" of={(inForce ?? declared)?.digest} />],
          ["Signed by", latest?.signer],
          ["Written", latest && <Age key="age" time={latest.time} />],
          ["Judged", count(transactionCount(policy), "run")],
          ["Level", terms?.level],
          ["On unknown", terms?.on_unknown],
        ]}
      />
      {inForce?.signer_has_left && (
        <Notice tone="warn">
          The key that signed this version is no longer in the readers file. The version stays in
          force.
        </Notice>
      )}
      {status === "removing" && (
        <Notice tone="warn">
          The root no longer declares this policy. It stays in force until an apply removes it.
        </Notice>
      )}
      {declared &&
        inForce &&
        LEVELS.indexOf(declared.terms.level) < LEVELS.indexOf(inForce.terms.level) && (
          <Notice tone="warn">
            The root lowers the level from {inForce.terms.level} to {declared.terms.level}. After
            the next apply, this policy refuses no plan.
          </Notice>
        )}
      {declared && sources.length > 1 && (
        <Notice tone="info">
          The root declares this policy in {sources.length} places, which make one policy. All of
          its rule has the level {declared.terms.level}, whichever of them states that.
        </Notice>
      )}
      {draft && (
        <Notice tone="info">
          This browser has a draft of this policy. <Link to={draft}>Open it in the studio</Link>
        </Notice>
      )}
      {status === "pending" && declared && inForce && (
        <Section title="Pending change" note={`in force as v${inForce.seq + 1} once it is applied`}>
          <div class="card">
            <PolicyDiff before={inForce.terms} after={declared} />
          </div>
        </Section>
      )}
      <Rule policy={policy} />
      {terms && terms.waivers.length > 0 && <Waivers waivers={terms.waivers} />}
      {policy.versions.length > 0 && (
        <Section title="Versions">
          <Versions policy={policy} shown={shown} />
        </Section>
      )}
    </Pane>
  );
}

function placeOf({ file, line }: Source): string {
  return `${file} line ${line}`;
}

function Digest({ of }: { of: string | undefined }) {
  return of ? <code title={of}>{shortDigest(of)}</code> : "none";
}

const RULE_TITLES: Record<Policy["status"], string> = {
  "in force": "Policy in force",
  removing: "Policy in force",
  pending: "Declared policy",
  new: "Declared policy",
  removed: "Last in force",
};

/** Shows the rule as its author wrote it, or else as it was last signed. */
function Rule({ policy: { name, status, declared, latest, versions } }: { policy: Policy }) {
  const signed = [latest, ...versions].find((version) => version?.text);
  const sources = declared?.sources ?? [];
  const [source, isSplit] = [sources[0], sources.length > 1];
  const text = source?.text ?? declared?.text ?? signed?.text;
  if (!text) return null;
  const isSigned = signed && (status === "in force" || !declared);
  const note = [
    isSigned && `v${signed.seq}`,
    isSplit ? `${sources.length} places` : source && placeOf(source),
    !isSplit && count(linesOf(text).length, "line"),
  ];
  return (
    <Section
      title={RULE_TITLES[status]}
      note={note.filter(Boolean).join(" · ")}
      tools={
        <Link class="button primary" to={to.studio(name)}>
          <Icon name="play" />
          Try on plans
        </Link>
      }
    >
      {(source ? sources : [{ file: "", line: 1, text }]).map((part, index) => (
        <div key={index} class="card">
          {isSplit && <p class="note part">{placeOf(part)}</p>}
          <Code text={part.text} firstLine={part.line} />
        </div>
      ))}
      {declared && isSplit && (
        <div class="card">
          <Disclosure name="merged" summary="The rule that they make together">
            <Code text={declared.text} />
          </Disclosure>
        </div>
      )}
      {declared && latest?.text && (
        <div class="card">
          <Disclosure name="signed" summary={`The text that version ${latest.seq} signed`}>
            <Code text={latest.text} />
          </Disclosure>
        </div>
      )}
    </Section>
  );
}

function Waivers({ waivers }: { waivers: Terms["waivers"] }) {
  return (
    <Section title="Waivers">
      <ul class="card rows">
        {waivers.map(({ addr, until, reason }) => (
          <li key={`${addr} ${until}`}>
            <code class="name">{addr}</code>
            <span class="grow wraps">{reason}</span>
            {Date.parse(until) <= Date.now() && <Chip tone="bad">expired</Chip>}
            <span class="note">{until === "never" ? "never expires" : `until ${until}`}</span>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Versions({ policy: { name, versions }, shown }: Props) {
  const linked = useRef<HTMLLIElement>(null);
  useLayoutEffect(() => {
    linked.current?.scrollIntoView({ block: "nearest" });
  }, []);
  return (
    <ol class="card versions">
      {versions.map((version, index) => {
        const previous = versions[index + 1];
        const v = String(version.seq);
        const onToggle = (open: boolean) => {
          if (open || v === shown) updateRoute({ ...to.policy(name), v: open ? v : undefined });
        };
        const summary = (
          <>
            <strong>v{version.seq}</strong>
            <span class="grow">{whatChanged(version, previous)}</span>
            {version.signer_has_left && <Chip tone="warn">signer has left</Chip>}
            <span class="note">{version.signer ? `signed by ${version.signer}` : "unsigned"}</span>
            <span class="note">
              <Age time={version.time} />
            </span>
            <span class="note">{count(version.runs.length, "run")}</span>
          </>
        );
        return (
          <li key={v} ref={v === shown ? linked : null}>
            <Disclosure name={v} summary={summary} open={v === shown} onToggle={onToggle}>
              <div class="inset">
                <div class="meta">
                  {version.text && <Digest of={version.digest} />}
                  <span class="grow">
                    written by{" "}
                    <Link to={to.transaction(version.transaction)}>{version.transaction}</Link>
                  </span>
                  {version.text && <Link to={to.studio(name, v)}>Try this version</Link>}
                </div>
                <div class="card">
                  <PolicyDiff before={previous?.terms} after={version} />
                </div>
                {version.runs.length > 0 && <Runs runs={version.runs} />}
              </div>
            </Disclosure>
          </li>
        );
      })}
    </ol>
  );
}

function whatChanged(version: Version, previous: Version | undefined): string {
  if (!previous) return "first version";
  if (!version.text) return "removed";
  if (!previous.text) return "declared again";
  return version.text === previous.text ? "terms changed" : "rule changed";
}

function Runs({ runs: all }: { runs: Version["runs"] }) {
  const [runs, more] = useShowMore(all, 10);
  return (
    <div class="card">
      <ul class="rows" aria-label="Transactions judged">
        {runs.map(({ id, status, started }) => (
          <li key={id}>
            <span class="grow">
              judged <Link to={to.transaction(id)}>{id}</Link>
            </span>
            <Status word={status} />
            <span class="note">
              <Age time={started} />
            </span>
          </li>
        ))}
      </ul>
      {more}
    </div>
  );
}
