// The Picture view: the graph of all resources (the "estate"), optionally with a plan drawn over
// it.

import { useMemo, useState } from "preact/hooks";
import { useAnswer } from "../../api/client";
import type { Planned } from "../../api/types";
import { Scope, useKept } from "../../kept";
import { adjust, type Route, to, visit } from "../../route";
import { Search } from "../../ui/list";
import { Address, Chip, Choice, Empty, Head, Link, Notice, Pending } from "../../ui/parts";
import { count, figure, matcher } from "../../words";
import { Drawing } from "./drawing";
import { foldingOf, toggled, wantedAtFirst, worstBox } from "./folding";
import { type Graph, graphAround, graphOf } from "./graph";
import { type Part, type Tree, treeOf } from "./groups";
import { frameOf, nearOf, tallyOf } from "./tiles";

export function Picture({ route }: { route: Route }) {
  const plans = useAnswer("plans").data ?? [];
  const { plan, res } = route;
  return (
    <>
      <Head title="Picture" lead="The estate by address. Arrows lead to what depends on a box.">
        <Choice label="Plan" value={plan ?? ""} onChange={(key) => visit(to.picture(key))}>
          <option value="">None</option>
          {plans.map(({ key, name }) => (
            <option key={key} value={key}>
              {name}
            </option>
          ))}
        </Choice>
      </Head>
      {plan ? <UnderPlan route={route} plan={plan} /> : <Estate route={route} centre={res} />}
    </>
  );
}

function UnderPlan({ route, plan }: { route: Route; plan: string }) {
  const asked = useAnswer("overlay", { key: plan });
  return asked.data ? <Estate route={route} changes={asked.data} /> : <Pending asked={asked} />;
}

function Estate(props: { route: Route; changes?: Planned[]; centre?: string | undefined }) {
  const { route, changes, centre } = props;
  const asked = useAnswer("resources");
  const graph = useMemo(
    () => asked.data && (centre ? graphAround(asked.data, centre) : graphOf(asked.data, changes)),
    [asked.data, changes, centre],
  );
  if (!graph) return <Pending asked={asked} />;
  if (centre && !graph.has(centre)) return <Empty title="No such resource">{centre}</Empty>;
  if (graph.size > 0) return <Filtered route={route} graph={graph} />;
  return (
    <Empty title="Nothing is recorded">
      Resources appear here as <code>pravo apply</code> creates them, or under a plan that would.
    </Empty>
  );
}

function Filtered({ route: { q = "", plan, res }, graph }: { route: Route; graph: Graph }) {
  const [isReachOnly, setReachOnly] = useKept("reach", false);
  const [fits, setFits] = useKept("fits", false);
  const tree = useMemo(() => {
    const matches = matcher(q);
    const all = [...graph.values()].filter(({ effect }) => effect || !isReachOnly);
    return treeOf(all.filter(({ addr, type = "", effect = "" }) => matches(addr, type, effect)));
  }, [graph, q, isReachOnly]);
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
        <Search label="Address, type or action" value={q} onInput={(q) => adjust({ q })} />
        {(plan || res) && toggle("Only its reach", isReachOnly, setReachOnly)}
        {toggle("Fit", fits, setFits)}
      </div>
      <div class="tools legend">
        <span class="note">
          {size < graph.size && `${figure(size)} of `}
          {count(graph.size, "resource")}
        </span>
        {tallyOf(tree.root).map(([text, tone]) => (
          <Chip key={text} tone={tone ?? "plain"}>
            {text}
          </Chip>
        ))}
        {(plan || res) && untouched > 0 && <Chip>{figure(untouched)} out of reach</Chip>}
        {plan && <Link to={to.plan(plan)}>Read {plan.replace(/^\w+:/, "")}</Link>}
        {!plan && res && (
          <Link to={to.resource(res)}>
            <Address of={res} />
          </Link>
        )}
      </div>
      <Scope key={`${isReachOnly} ${q}`} name={`${isReachOnly} ${q}`}>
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
  const atFirst = useMemo(() => wantedAtFirst(tree), [tree]);
  const [wanted, setWanted] = useKept("unfolded", atFirst);
  const [pressed, setPressed] = useState<string>();
  const { top, worst, frame, near, toggle } = useMemo(() => {
    const folding = foldingOf(tree, wanted);
    const toggle = (group: Part) => {
      setPressed(group.id);
      setWanted(toggled(folding, group));
    };
    const frame = frameOf(folding, plan, toggle);
    return {
      top: folding.top,
      worst: worstBox(folding),
      frame,
      near: nearOf(tree, folding),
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
      <Drawing frame={frame} fits={fits} centre={pressed ?? worst?.id} nearOf={near} />
    </>
  );
}
