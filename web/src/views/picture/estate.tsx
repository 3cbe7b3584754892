// The Picture view: the graph of all resources (the "estate"), optionally with a plan drawn over
// it.

import { useMemo, useState } from "preact/hooks";
import { useFetch } from "../../api/client";
import type { PlannedChange } from "../../api/types";
import { Scope, useHistoryState } from "../../history-state";
import { navigate, type Route, to, updateRoute } from "../../route";
import { Search } from "../../ui/list";
import {
  Address,
  Chip,
  Empty,
  Link,
  LoadingOrError,
  Notice,
  PageHeader,
  Select,
} from "../../ui/parts";
import { count, formatNumber, matcher } from "../../words";
import { Drawing } from "./drawing";
import { foldingOf, initiallyUnfolded, unfoldedAfterToggle, worstBox } from "./folding";
import { type Graph, graphAround, graphOf } from "./graph";
import { type Tree, type TreeNode, treeOf } from "./groups";
import { effectCounts, frameOf, neighboursOf } from "./tiles";

export function Picture({ route }: { route: Route }) {
  const plans = useFetch("plans").data ?? [];
  const { plan, res } = route;
  return (
    <>
      <PageHeader
        title="Picture"
        lead="The estate by address. Arrows lead to what depends on a box."
      >
        <Select label="Plan" value={plan ?? ""} onChange={(key) => navigate(to.picture(key))}>
          <option value="">None</option>
          {plans.map(({ key, name }) => (
            <option key={key} value={key}>
              {name}
            </option>
          ))}
        </Select>
      </PageHeader>
      {plan ? <EstateWithPlan route={route} plan={plan} /> : <Estate route={route} centre={res} />}
    </>
  );
}

function EstateWithPlan({ route, plan }: { route: Route; plan: string }) {
  const fetched = useFetch("overlay", { key: plan });
  return fetched.data ? (
    <Estate route={route} changes={fetched.data} />
  ) : (
    <LoadingOrError fetched={fetched} />
  );
}

function Estate(props: { route: Route; changes?: PlannedChange[]; centre?: string | undefined }) {
  const { route, changes, centre } = props;
  const fetched = useFetch("resources");
  const graph = useMemo(
    () =>
      fetched.data && (centre ? graphAround(fetched.data, centre) : graphOf(fetched.data, changes)),
    [fetched.data, changes, centre],
  );
  if (!graph) return <LoadingOrError fetched={fetched} />;
  if (centre && !graph.has(centre)) return <Empty title="No such resource">{centre}</Empty>;
  if (graph.size > 0) return <Filtered route={route} graph={graph} />;
  return (
    <Empty title="Nothing is recorded">
      Resources appear here as <code>pravo apply</code> creates them, or under a plan that would.
    </Empty>
  );
}

function Filtered({ route: { q = "", plan, res }, graph }: { route: Route; graph: Graph }) {
  const [isAffectedOnly, setAffectedOnly] = useHistoryState("reach", false);
  const [fits, setFits] = useHistoryState("fits", false);
  const tree = useMemo(() => {
    const matches = matcher(q);
    const all = [...graph.values()].filter(({ effect }) => effect || !isAffectedOnly);
    return treeOf(all.filter(({ addr, type = "", effect = "" }) => matches(addr, type, effect)));
  }, [graph, q, isAffectedOnly]);
  const { size, effects } = tree.root;
  const untouched = [...effects.values()].reduce((rest, number) => rest - number, size);
  const toggle = (label: string, isOn: boolean, set: (isOn: boolean) => void) => (
    <button type="button" aria-pressed={isOn} onClick={() => set(!isOn)}>
      {label}
    </button>
  );
  return (
    <div class="estate">
      <div class="tools">
        <Search label="Address, type or action" value={q} onInput={(q) => updateRoute({ q })} />
        {(plan || res) && toggle("Only its reach", isAffectedOnly, setAffectedOnly)}
        {toggle("Fit", fits, setFits)}
      </div>
      <div class="tools legend">
        <span class="note">
          {size < graph.size && `${formatNumber(size)} of `}
          {count(graph.size, "resource")}
        </span>
        {effectCounts(tree.root).map(([text, tone]) => (
          <Chip key={text} tone={tone ?? "plain"}>
            {text}
          </Chip>
        ))}
        {(plan || res) && untouched > 0 && <Chip>{formatNumber(untouched)} out of reach</Chip>}
        {plan && <Link to={to.plan(plan)}>Read {plan.replace(/^\w+:/, "")}</Link>}
        {!plan && res && (
          <Link to={to.resource(res)}>
            <Address of={res} />
          </Link>
        )}
      </div>
      <Scope key={`${isAffectedOnly} ${q}`} name={`${isAffectedOnly} ${q}`}>
        {size > 0 ? (
          <Folded tree={tree} plan={plan} fits={fits} />
        ) : (
          <Empty title="Nothing matches" />
        )}
      </Scope>
    </div>
  );
}

function Folded({ tree, plan, fits }: { tree: Tree; plan: string | undefined; fits: boolean }) {
  const atFirst = useMemo(() => initiallyUnfolded(tree), [tree]);
  const [wanted, setWanted] = useHistoryState("unfolded", atFirst);
  const [pressed, setPressed] = useState<string>();
  const { top, worst, frame, near, toggle } = useMemo(() => {
    const folding = foldingOf(tree, wanted);
    const toggle = (group: TreeNode) => {
      setPressed(group.id);
      setWanted(unfoldedAfterToggle(folding, group));
    };
    const frame = frameOf(folding, plan, toggle);
    return {
      top: folding.top,
      worst: worstBox(folding),
      frame,
      near: neighboursOf(tree, folding),
      toggle,
    };
  }, [tree, wanted, plan]);
  return (
    <>
      {top.parent && (
        <Notice tone="info">
          There is room only for the {count(top.size, "resource")} in <code>{top.prefix}</code>
          {!top.prefix.endsWith(top.label) && ` (${top.label})`}.{" "}
          <button type="button" onClick={() => toggle(top)}>
            Go up
          </button>
        </Notice>
      )}
      <Drawing frame={frame} fits={fits} centre={pressed ?? worst?.id} neighboursOf={near} />
    </>
  );
}
