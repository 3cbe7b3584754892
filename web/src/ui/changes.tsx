// The changes of a plan, each with its findings and its diff. The worst come first.

import { useMemo } from "preact/hooks";
import { useFetch } from "../api/client";
import type { ChangeListItem, ChangeSummary, VerdictStatus } from "../api/types";
import { updateRoute, useRoute } from "../route";
import { escapeInvisible, formatNumber, matcher, sortedBy } from "../words";
import { Search } from "./list";
import { Address, Chip, Disclosure, LoadingOrError, Notice, Status, useShowMore } from "./parts";
import { Values } from "./values";
import {
  Findings,
  type FindingsProps,
  type PolicyFinding,
  VERDICT_STATUSES,
  VerdictChip,
  worstOf,
} from "./verdict";

const CHANGES_AT_ONCE = 20;
const SEVERITY: Record<string, number> = {
  delete: 0,
  replace: 1,
  forget: 2,
  move: 3,
  update: 4,
  create: 5,
};
const NO_CHANGES: ChangeListItem[] = [];

/** The findings of each change that has any, by its index in the plan. */
type FindingsByChange = Map<number, PolicyFinding[]>;

/** Groups findings by change. Those about the plan as a whole are returned separately. */
function groupByChange(
  findings: PolicyFinding[],
  indexByAddress: Map<string, number>,
): [FindingsByChange, PolicyFinding[]] {
  const [byChange, general]: [FindingsByChange, PolicyFinding[]] = [new Map(), []];
  for (const finding of findings) {
    const index = finding.change ?? indexByAddress.get(finding.addr ?? "");
    if (index === undefined || finding.standing === "abandoned") {
      general.push({ ...finding, path: [finding.addr, finding.path].join(" ").trim() });
    } else {
      const known = byChange.get(index);
      if (known) known.push(finding);
      else byChange.set(index, [finding]);
    }
  }
  return [byChange, general];
}

/** The indices of the changes, the most severe first. One that does nothing comes last. */
function bySeverity(changes: ChangeListItem[], notable?: Map<string, ChangeSummary>): number[] {
  const severity = (index: number) => {
    const [addr = "", , action = ""] = changes[index] ?? [];
    return notable?.get(addr)?.protected ? -1 : (SEVERITY[action] ?? Object.keys(SEVERITY).length);
  };
  const byAddress = sortedBy(changes.keys(), (index) => changes[index]?.[0] ?? "");
  return byAddress.sort((one, other) => severity(one) - severity(other));
}

/** The indices of the changes, grouped by verdict from worst to best. */
function groupByVerdict(order: number[], byChange: FindingsByChange): Map<VerdictStatus, number[]> {
  const byVerdict = new Map(
    VERDICT_STATUSES.map((standing): [VerdictStatus, number[]] => [standing, []]),
  );
  for (const index of order) {
    const findings = byChange.get(index);
    byVerdict.get(findings ? worstOf(findings) : "holds")?.push(index);
  }
  return byVerdict;
}

interface Item {
  index: number;
  findings: PolicyFinding[];
}

interface Props extends FindingsProps {
  /** The key of the plan. */
  target: string;
  /** Whether the plan was judged in full, so that a change without findings is known to pass. */
  isJudged: boolean;
  /** How many diffs are open to begin with. */
  open: number;
  /** The plan's notable changes, by address. */
  notable?: Map<string, ChangeSummary>;
}

export function Changes({ target, findings, isJudged, open, notable, onReveal }: Props) {
  const fetched = useFetch("subjects", { key: target });
  const search = useRoute().q ?? "";
  const changes = fetched.data ?? NO_CHANGES;
  const indexByAddress = useMemo(
    () => new Map(changes.map(([addr], index) => [addr, index])),
    [changes],
  );
  const [byChange, general] = useMemo(
    () => groupByChange(findings, indexByAddress),
    [findings, indexByAddress],
  );
  const order = useMemo(() => bySeverity(changes, notable), [changes, notable]);
  const byVerdict = useMemo(() => groupByVerdict(order, byChange), [order, byChange]);
  const links = useFetch("links", { key: target }).data;
  const records = useMemo(() => new Map(Object.entries(links ?? {})), [links]);
  const found = useMemo(() => {
    const matches = matcher(search);
    const each = [...byVerdict].map(([standing, all]) =>
      search ? all.filter((index) => matches(...(changes[index] ?? []), standing)) : all,
    );
    return each.reduce((earlier, next) => earlier.concat(next));
  }, [changes, byVerdict, search]);
  const [shown, more] = useShowMore(found, CHANGES_AT_ONCE);
  const [generalShown, moreGeneral] = useShowMore(general, CHANGES_AT_ONCE, "general");
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  const isAudit = target === "state";
  return (
    <div class="changes">
      {general.length > 0 && (
        <div class="card">
          <Findings findings={generalShown} onReveal={onReveal} />
          {moreGeneral}
        </div>
      )}
      {(search || changes.length > CHANGES_AT_ONCE / 2) && (
        <div class="tally">
          <Search
            label="Address, type or verdict"
            value={search}
            onInput={(q) => updateRoute({ q })}
          />
          {isJudged && <Tally byVerdict={byVerdict} />}
        </div>
      )}
      {shown.map((index, row) => {
        const [addr = "", type = "", action = ""] = changes[index] ?? [];
        const entry = { index, findings: byChange.get(index) ?? [] };
        const summary = (
          <>
            <Address of={addr} record={records.get(addr)} />
            <span class="note grow">{escapeInvisible(type)}</span>
            {!isAudit && <Action of={notable?.get(addr) ?? { action }} />}
            {((isJudged && !notable?.get(addr)?.protected) || entry.findings.length > 0) && (
              <VerdictChip standing={worstOf(entry.findings)} />
            )}
          </>
        );
        const lead = entry.findings.length > 0 && (
          <Findings findings={entry.findings} onReveal={onReveal} />
        );
        return (
          <article key={entry.index} class="card" aria-label={addr}>
            <Disclosure name={`${action} ${addr}`} summary={summary} lead={lead} open={row < open}>
              <Detail target={target} entry={entry} asDiff={!isAudit} />
            </Disclosure>
          </article>
        );
      })}
      {found.length === 0 && <p class="note">{search ? "Nothing matches." : "There are none."}</p>}
      {more}
    </div>
  );
}

export function Action({ of }: { of: { action: string; protected?: boolean } }) {
  // Rules call this action `delete`, but plans show it as "destroy".
  const words = of.action === "delete" ? "destroy" : of.action;
  return (
    <>
      {of.protected && (
        <Chip tone="bad" icon="lock">
          protected
        </Chip>
      )}
      <Status word={words} />
    </>
  );
}

function Tally({ byVerdict }: { byVerdict: Map<VerdictStatus, number[]> }) {
  const parts = [...byVerdict].flatMap(([standing, { length: number }]) => {
    const word = standing === "holds" && number > 1 ? "hold" : standing;
    return number > 0 ? `${formatNumber(number)} ${word}` : [];
  });
  return <span class="note">{parts.join(" · ")}</span>;
}

function Detail({ target, entry, asDiff }: { target: string; entry: Item; asDiff: boolean }) {
  const fetched = useFetch("change", { key: target, index: String(entry.index) });
  if (!fetched.data) return <LoadingOrError fetched={fetched} />;
  const { rows, explanation, warnings } = fetched.data;
  const marked = entry.findings.flatMap(
    ({ path }) => path.match(/^(?:before|after|values)\.(.+)/s)?.[1] ?? [],
  );
  return (
    <>
      {explanation.length > 0 && <p class="reasons">{escapeInvisible(explanation.join(" · "))}</p>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {escapeInvisible(warning)}
        </Notice>
      ))}
      {rows.length > 0 && <Values rows={rows} asDiff={asDiff} marked={marked} />}
    </>
  );
}
